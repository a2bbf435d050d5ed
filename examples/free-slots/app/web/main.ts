import { action, app, confirm, createStore, find, formAction, h, renderList } from "@opkit/sdk";

/** Times are local, as `2027-03-08T09:00`, so that text order is time order. */
interface CalendarEvent {
  title: string;
  start: string;
  end: string;
}

/** The last search, with the day's events as the calendar gave them. */
interface Search {
  meeting: string;
  day: string;
  events: CalendarEvent[];
}

const WORKING_HOURS = [9, 10, 11, 12, 13, 14, 15, 16];

const store = createStore({ search: null as Search | null });

const clock = (hour: number) => `${String(hour).padStart(2, "0")}:00`;

async function search({ meeting, day }: { meeting: string; day: string }) {
  const { events } = await app.tools.call<{ events?: CalendarEvent[] }>("calendar.list_events", { day });
  if (!Array.isArray(events)) throw new Error("The calendar did not answer with a list of events.");
  await store.update(() => ({ search: { meeting, day, events } }));
}

async function book(event: CalendarEvent, day: string) {
  const question = `Put “${event.title}” in your calendar on ${day} at ${event.start.slice(-5)}?`;
  if (!(await confirm(question, { ok: "Confirm" }))) return;
  // The same booking has the same key, so trying again after a lost reply makes no second event.
  await app.tools.call("calendar.create_event", { ...event, key: `${event.start} ${event.title}` });
  await store.update(({ search }) => {
    if (search?.day === day && !search.events.some(({ start }) => start === event.start))
      search.events.push(event);
  });
}

store.subscribe(({ search }) => {
  if (!search) return;
  const { meeting, day, events } = search;
  const hours = WORKING_HOURS.map((hour) => {
    const slot = { title: meeting, start: `${day}T${clock(hour)}`, end: `${day}T${clock(hour + 1)}` };
    const taken = events.filter(({ start, end }) => start < slot.end && slot.start < end);
    return { time: clock(hour), slot, takenBy: taken.map((event) => event.title || "Busy").join(", ") };
  });
  Object.assign(find("h2"), { hidden: false, textContent: `An hour for “${meeting}” on ${day}` });
  renderList(find("ol"), hours, ({ time, slot, takenBy }) =>
    h(
      "li",
      {},
      h("time", {}, time),
      takenBy
        ? h("span", {}, takenBy)
        : h("button", { ariaLabel: `Book ${time}`, onclick: action(() => book(slot, day)) }, "Book"),
    ),
  );
});

find("form").onsubmit = formAction(search);
