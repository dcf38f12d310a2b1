// Add a provider from the catalogue or by its address, or change one.
import { ask } from "/static/shell/dialog.js";
import { h } from "/static/shell/dom.js";
import { diagnosticsOf } from "/static/shell/notices.js";
import { apply, toastSaved } from "/static/shell/reports.js";
import { byLabel, isWithin } from "./faults.js";
import { secretInput } from "./key-field.js";

const PROTOCOLS = {
  "openai-completions": "OpenAI Chat Completions",
  "openai-responses": "OpenAI Responses",
  "anthropic-messages": "Anthropic Messages",
};

const labelled = (label, input, hint) =>
  h("label.stack", h("span", label, hint && h("span.muted.small", ` · ${hint}`)), input);
const protocolSelect = () =>
  h(
    "select",
    Object.entries(PROTOCOLS).map(([value, name]) => h("option", { value }, name)),
  );
const names = (input) => input.value.split(/[\s,，]+/).filter(Boolean);

/** Say what else a save changed, if it added or removed a provider. */
export function toastProviderSaved({ released = [], ...report }) {
  const message = `these named a provider that is gone, and changed too: ${released.join("; ")}`;
  if (released.length) report.remarks.push({ severity: "warning", message });
  toastSaved(report, report.default && `${report.default} is now the default`);
}

/**
 * It is done once `reload` has drawn the cards again: a test that began on the old card would be lost.
 * `fields` gives the input and label for each key of a provider, by which a refusal is shown.
 */
export async function saveProvider(edit, reload, fields = {}) {
  for (const [input] of Object.values(fields)) input.ariaInvalid = null;
  try {
    const report = await apply("/api/settings/providers", { json: edit });
    await reload();
    toastProviderSaved(report);
  } catch (error) {
    const path = (key) => `providers.${edit.id.replaceAll(".", "\\.")}.${key}`;
    error.diagnostics = diagnosticsOf(error).map((fault) => {
      const key = Object.keys(fields).find((known) => isWithin(fault.subject, path(known)));
      if (!key) return fault;
      const [input, label] = fields[key];
      input.ariaInvalid = "true";
      return byLabel(fault, path(key), label);
    });
    throw error;
  }
}

export function addProvider(providers, reload) {
  const offered = providers.filter((provider) => !provider.named);
  const options = offered.map(({ id, name }) => h("option", { value: id }, name));
  const choice = h("select", { onchange: update }, options, h("option", { value: "" }, "Another server…"));
  const id = h("input", { required: true, placeholder: "my-server", spellcheck: "false" });
  const url = h("input", { required: true, placeholder: "http://127.0.0.1:11434/v1", spellcheck: "false" });
  const [protocol, key, models, seeing] = [protocolSelect(), secretInput(), h("input"), h("input")];
  const custom = h(
    "fieldset.stack",
    labelled("Name", id),
    labelled("Base URL", url),
    labelled("Protocol", protocol),
    labelled("Models", models, "empty asks the server"),
    labelled("Models that see images", seeing, "optional"),
  );

  function update() {
    custom.hidden = custom.disabled = Boolean(choice.value);
    key.required =
      Boolean(offered.find((provider) => provider.id === choice.value)?.keyName) &&
      !offered[choice.selectedIndex].keySource;
    key.placeholder = key.required ? "" : "Optional";
  }

  function submit() {
    if (choice.value) return saveProvider({ id: choice.value, key: key.value, adds: true }, reload);
    const edit = {
      id: id.value.trim(),
      url: url.value.trim(),
      api: protocol.value,
      key: key.value,
      models: names(models),
      seeing: names(seeing),
      adds: true,
    };
    return saveProvider(edit, reload, { baseURL: [url, "Base URL"], models: [models, "Models"] });
  }

  update();
  ask({
    title: "Add a provider",
    body: [labelled("Provider", choice), custom, labelled("API key", key)],
    action: "Add",
    submit,
  });
}

export function editProvider(provider, reload) {
  const url = h("input", { required: true, value: provider.url, spellcheck: "false" });
  const [protocol, key] = [protocolSelect(), secretInput({ placeholder: "Empty leaves it as it is" })];
  protocol.value = provider.api;
  const changed = (input, old) => (input.value.trim() === old ? "" : input.value.trim());
  const edit = () => ({
    id: provider.id,
    url: changed(url, provider.url),
    api: changed(protocol, provider.api),
    key: key.value,
    loaded: { url: provider.url, api: provider.api },
  });
  const submit = () =>
    saveProvider(edit(), reload, { baseURL: [url, "Base URL"], api: [protocol, "Protocol"] });
  const more = h(
    "a",
    {
      href: `#/settings/plugins/${encodeURIComponent(provider.row)}`,
      onclick: () => more.closest("dialog").close(),
    },
    `Plugins → ${provider.row}`,
  );
  const body = [
    labelled("Base URL", url),
    labelled("Protocol", protocol),
    labelled("API key", key),
    h("p.muted.small", "Its models, headers and limits are in ", more, "."),
  ];
  ask({ title: `Edit ${provider.name}`, body, action: "Save", submit });
}
