// Settings → Models: the default model, the providers, and what can stand in for vision and search.
import { api, latest } from "/static/shell/api.js";
import { fill, h } from "/static/shell/dom.js";
import { icon } from "/static/shell/icons.js";
import { fillModels } from "/static/shell/models.js";
import { diagnostics, notice, toast } from "/static/shell/notices.js";
import { apply, toastSaved } from "/static/shell/reports.js";
import { OffersView } from "./offers.js";
import { providerCard } from "./provider-card.js";
import { addProvider } from "./provider-dialog.js";

export class ModelsView {
  #cards = new Map(); // A card whose provider is unchanged is kept, with its typed key and its test's result.
  #providers = [];
  #default = h("select", { id: "default-model", onchange: () => this.#setDefault() });
  #list = h(".stack");
  #status = h(".stack");
  #offers = new OffersView();
  element = h(
    ".sheet.stack",
    h(
      "header",
      h("h1", "Models"),
      h("p.muted", "Where answers come from. Keys are kept in .credentials.yaml, and never shown again."),
    ),
    this.#status,
    h(
      ".card",
      h(
        ".setting",
        h(
          "div",
          h("label", { for: "default-model" }, "Default model"),
          h("p.muted.small", "For chats that have chosen none."),
        ),
        this.#default,
      ),
    ),
    h(
      ".row.heading",
      h("h2.grow", "Providers"),
      h("button", { onclick: () => this.#add() }, icon("plus"), "Add a provider"),
    ),
    this.#list,
    this.#offers.element,
  );

  load() {
    return Promise.all([this.#loadProviders(), this.#offers.load()]);
  }

  /** Bring a provider's card into view, with the cursor in its key box. */
  reveal(id) {
    const card = this.#list.querySelector(`[data-provider="${CSS.escape(id)}"]`);
    card?.querySelector("input")?.focus({ preventScroll: true });
    card?.scrollIntoView({ block: "center" });
  }

  revealOffers() {
    this.#offers.element.scrollIntoView();
  }

  #loadProviders = latest(
    () => api("/api/settings/providers"),
    (found) => this.#render(found),
    (error) =>
      fill(this.#status, diagnostics(error), h("a", { href: "#/composition" }, "See the composition")),
  );

  #render({ menu, providers }) {
    this.#providers = providers;
    fillModels(this.#default, menu, menu.default);
    this.#default.disabled = !menu.providers.length;
    fill(
      this.#status,
      !menu.providers.length &&
        notice("warning", h("p", "No model is connected yet. Paste a key below, or add a provider.")),
    );
    const cards = new Map();
    for (const provider of providers
      .filter((known) => known.named)
      .sort((a, b) => b.connected - a.connected)) {
      const entry = menu.providers.find((known) => known.id === provider.id);
      const tested = menu.default?.startsWith(`${provider.id}/`) ? menu.default : provider.id;
      const key = JSON.stringify([provider, entry, tested]);
      cards.set(key, this.#cards.get(key) ?? providerCard(provider, entry, tested, this.#loadProviders));
    }
    fill(this.#list, [...(this.#cards = cards).values()]);
  }

  #add() {
    addProvider(this.#providers, this.#loadProviders);
  }

  async #setDefault() {
    try {
      toastSaved(await apply("/api/settings/default", { json: { model: this.#default.value } }));
    } catch (error) {
      toast(error);
    }
    this.load();
  }
}
