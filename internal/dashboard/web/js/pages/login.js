import { logIn } from "../api.js";
import { h } from "../dom.js";
import { field, input, submitting } from "../widgets.js";

export function loginPage(brand) {
  document.title = "Log in · Weir";
  const onsubmit = submitting(async (credentials) => {
    await logIn(credentials);
    // Starting afresh forgets whatever the last user could see.
    location.reload();
  });
  return h("main.login", {}, h("form.card", { onsubmit },
    brand,
    h("div", {}, h("h1", {}, "Log in"), h("p.muted", {}, "Use the server's password, or an ACL user.")),
    field("User", input("user", "", { placeholder: "default", autocomplete: "username", autocapitalize: "none" })),
    field("Password", input("password", "", { type: "password", autocomplete: "current-password" })),
    h("p.error", { role: "alert" }),
    h("button.primary", {}, "Log in")));
}
