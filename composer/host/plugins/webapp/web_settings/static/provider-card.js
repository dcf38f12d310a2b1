// One provider: its state, its key, a test, and the ways to change or remove it.
import { api } from "/static/shell/api.js";
import { ask } from "/static/shell/dialog.js";
import { counted, fill, h } from "/static/shell/dom.js";
import { icon, iconButton } from "/static/shell/icons.js";
import { diagnostics, toast } from "/static/shell/notices.js";
import { apply } from "/static/shell/reports.js";
import { keyStatus, secretInput } from "./key-field.js";
import { editProvider, saveProvider, toastProviderSaved } from "./provider-dialog.js";

/** `entry` is its part of the menu of models, if it is connected, and `tested` the model that Test asks. */
export function providerCard(provider, entry, tested, reload) {
  const { id, name } = provider;
  const result = h(
    ".stack",
    { role: "status" },
    entry?.problem && diagnostics([{ severity: "warning", message: entry.problem }]),
  );
  const [tone, state] = entry?.problem
    ? ["warning", "not reachable"]
    : provider.connected
      ? ["good", "connected"]
      : ["", "needs a key"];
  const seeing = entry?.models.filter((model) => model.sees).length;
  const models =
    entry?.models.length > 0 &&
    ` · ${counted(entry.models.length, "model")}, ${seeing || "none"} that can see`;

  async function test() {
    fill(result, h("p.row.muted", h("span.spinner"), "Asking for one word…"));
    try {
      const { model, seconds } = await api("/api/settings/test", { json: { model: tested } });
      fill(
        result,
        h(
          "p.row.works",
          icon("check"),
          `${model} answered in ${seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`}.`,
        ),
      );
    } catch (error) {
      fill(result, diagnostics(error));
    }
  }

  const head = h(
    ".row",
    h(
      ".grow",
      h(".row", h("h3.clip", name), h(`span.badge.${tone}`, state)),
      h("p.muted.small", provider.url, models),
    ),
    provider.editable && iconButton("edit", `Edit ${name}`, () => editProvider(provider, reload)),
    provider.removable && iconButton("trash", `Remove ${name}`, () => askToRemove(provider).catch(toast)),
    provider.connected &&
      h("button", { onclick: test, "aria-label": `Test ${name}`, "data-key": `test ${id}` }, "Test"),
  );
  return h(
    "section.card.provider.stack",
    { "aria-label": name, "data-provider": id },
    head,
    provider.keyName && keyForm(provider, result, reload),
    result,
  );
}

async function askToRemove({ id, name, keySource }) {
  const uses = await api("/api/settings/providers/uses", { query: { id } });
  const body = [
    h(
      "p.muted",
      "It is taken out of settings.yaml.",
      keySource === "file" && " Its key stays in .credentials.yaml.",
    ),
    uses.length > 0 && [
      h("p", "These settings name it, and change with it:"),
      h(
        "ul",
        uses.map((use) => h("li", use)),
      ),
    ],
  ];
  const submit = async () =>
    toastProviderSaved(await apply("/api/settings/providers", { method: "DELETE", query: { id } }));
  ask({ title: `Remove ${name}?`, body, action: "Remove", danger: true, submit });
}

function keyForm(provider, result, reload) {
  const placeholder = provider.keySource ? "Paste another key to replace it" : "Paste the API key";
  const input = secretInput({
    required: true,
    placeholder,
    "aria-label": `API key of ${provider.name}`,
    "data-key": `key ${provider.id}`,
  });

  async function onsubmit(event) {
    event.preventDefault();
    try {
      const key = input.value;
      await saveProvider({ id: provider.id, key }, reload);
      if (input.value === key) input.value = "";
      fill(result);
    } catch (error) {
      fill(result, diagnostics(error));
    }
  }

  const button = h(provider.keySource ? "button" : "button.primary", "Save key");
  return h(
    "form.stack.control",
    { onsubmit },
    h(".row", input, button),
    h("p.muted.small", keyStatus(provider.keyName, provider.keySource)),
  );
}
