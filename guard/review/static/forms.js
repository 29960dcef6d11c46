// A label that is begun is kept in the tab until the guard says that it is saved. So it outlives a
// sign-in proxy that turns the save into a login page, a lost connection and a reload.
for (const { dataset } of document.querySelectorAll("[data-saved]")) sessionStorage.removeItem(`label ${dataset.saved}`);

for (const form of document.querySelectorAll("[data-draft]")) {
  const key = `label ${form.dataset.draft}`;
  const draft = JSON.parse(sessionStorage.getItem(key) ?? "{}");
  for (const field of form.querySelectorAll("[type=radio], textarea")) {
    if (!(field.name in draft)) continue;
    if (field.type === "radio") field.checked = field.value === draft[field.name];
    else field.value = draft[field.name];
  }
  form.addEventListener("input", ({ target }) => {
    draft[target.name] = target.value;
    sessionStorage.setItem(key, JSON.stringify(draft));
  });
}

document.querySelector(".toggle")?.addEventListener("click", ({ target }) => {
  target.setAttribute("aria-expanded", target.getAttribute("aria-expanded") === "false");
});

// The next person at this tab must not inherit it.
document.querySelector("form.who")?.addEventListener("submit", () => sessionStorage.clear());
