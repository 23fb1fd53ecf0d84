const form = document.getElementById("ratings");
const fields = [...form.querySelectorAll("input[inputmode]")];

// After a fault this page is the answer to a form. Refresh and Back must not send that form again.
history.replaceState(null, "", "rate");

// Typed numbers are kept in the browser, under a name that no other screen has.
const draftName = `draft-${form.elements.screen.value}`;
try {
  JSON.parse(localStorage.getItem(draftName))?.forEach((number, n) => { fields[n].value ||= number; });
  form.addEventListener("input", () => {
    localStorage.setItem(draftName, JSON.stringify(fields.map((field) => field.value)));
  });
} catch {
  // The browser refuses storage. Rating works without it.
}

const faulty = fields.find((field) => field.hasAttribute("aria-invalid"));
if (faulty) {
  faulty.focus();
  faulty.select(); // so that typing replaces the number
} else if (matchMedia("(pointer: fine)").matches) {
  // On a touch screen this would raise the keyboard over the text.
  fields.find((field) => !field.value)?.focus({ preventScroll: true });
}
