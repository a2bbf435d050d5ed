import { action, createStore, download, find, formAction, h, renderList } from "@opkit/sdk";

const store = createStore({ bookings: [] });
const SCREENS = ["home", "what", "where", "review", "done"];

/** The answers so far. Nothing is stored before the last step. */
let answers = {};

function go(screen) {
  for (const id of SCREENS) find(`#${id}`).hidden = id !== screen;
}

const describe = ({ purpose, room, day, email }) => `${purpose}, in the ${room} on ${day} (${email})`;

find("#begin").onclick = () => {
  for (const form of document.forms) form.reset();
  answers = { reference: crypto.randomUUID().slice(0, 8).toUpperCase() };
  go("what");
};

for (const button of document.querySelectorAll("[data-go]")) button.onclick = () => go(button.dataset.go);

find("#what").onsubmit = formAction((fields) => {
  Object.assign(answers, fields);
  go("where");
});

find("#where").onsubmit = formAction((fields) => {
  Object.assign(answers, fields);
  find("#summary").textContent = describe(answers);
  go("review");
});

find("#review").onsubmit = formAction(async () => {
  const booking = { ...answers };
  await store.update((state) => {
    const others = state.bookings.filter(({ reference }) => reference !== booking.reference);
    if (others.some(({ room, day }) => room === booking.room && day === booking.day)) {
      throw new Error(`The ${booking.room} is taken on that day. Go back and choose another.`);
    }
    state.bookings = [...others, booking];
  });
  find("#reference").textContent = booking.reference;
  go("done");
});

function bookingRow(booking) {
  const release = () =>
    store.update((state) => {
      state.bookings = state.bookings.filter(({ reference }) => reference !== booking.reference);
    });
  // The first click arms the button, and it disarms when the focus leaves.
  const cancel = h("button", {}, "Cancel booking");
  cancel.onclick = action(() => {
    if (cancel.textContent === "Really cancel?") return release();
    cancel.textContent = "Really cancel?";
  });
  cancel.onblur = () => {
    cancel.textContent = "Cancel booking";
  };
  const slip = () => download(`booking-${booking.day}.txt`, `${booking.reference}\n${describe(booking)}\n`);
  return h(
    "li",
    {},
    h("p", {}, describe(booking)),
    h("button", { onclick: action(slip) }, "Door slip"),
    cancel,
  );
}

store.subscribe(({ bookings }) => {
  const byDay = bookings.toSorted((a, b) => a.day.localeCompare(b.day));
  renderList(find("#bookings"), byDay, bookingRow);
});
