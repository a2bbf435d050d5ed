import { Scoreboard } from "./scoreboard.js";

const $ = (selector) => document.querySelector(selector);
const ROLLS = 3;
const PIPS = [[], [4], [0, 8], [0, 4, 8], [0, 2, 6, 8], [0, 2, 4, 6, 8], [0, 2, 3, 5, 6, 8]];
const board = new Scoreboard();

const newRound = () => ({ id: Math.random().toString(36).slice(2), rolls: [], total: 0, began: null });
let round = newRound();
let phase = "ready";

const seconds = () => (round.began ? Math.round((performance.now() - round.began) / 1000) : 0);
const throwDie = () => 1 + Math.floor(Math.random() * 6);

function paint(face) {
  const pen = $("#die").getContext("2d");
  pen.clearRect(0, 0, 90, 90);
  for (const pip of PIPS[face]) pen.fillRect(14 + (pip % 3) * 25, 14 + Math.floor(pip / 3) * 25, 12, 12);
}

function enter(next) {
  phase = next;
  $("#roll").disabled = phase !== "ready" || round.rolls.length === ROLLS;
  $("#bank").disabled = phase !== "ready" || round.rolls.length === 0;
  $("#round").textContent = round.rolls.length
    ? `Rolled ${round.rolls.join(", ")}: ${round.total} points`
    : "Roll to begin";
}

$("#roll").onclick = () => {
  round.began ??= performance.now();
  enter("rolling");
  const until = performance.now() + 400;
  requestAnimationFrame(function tumble() {
    const face = throwDie();
    paint(face);
    if (performance.now() < until) return requestAnimationFrame(tumble);
    round.total = face === round.rolls.at(-1) ? Math.ceil(round.total / 2) : round.total + face;
    round.rolls.push(face);
    enter("ready");
  });
};

$("#bank").onclick = async () => {
  const player = $("#player").value.trim() || "Anonymous";
  $("#trouble").textContent = "";
  enter("banking");
  try {
    await board.bank({ id: round.id, player, points: round.total, seconds: seconds() });
    round = newRound();
    paint(0);
  } catch (error) {
    $("#trouble").textContent = `Your score is not banked yet (${error.message}). Try again.`;
  }
  enter("ready");
};

board.addEventListener("change", () => {
  const best = board.rounds.toSorted((a, b) => b.points - a.points || a.seconds - b.seconds).slice(0, 10);
  const items = best.map(({ player, points, seconds }) => {
    const item = document.createElement("li");
    item.textContent = `${player}: ${points} points in ${seconds} s`;
    return item;
  });
  $("#scores").replaceChildren(...items);
  $("#played").textContent = `Rounds played: ${board.rounds.length}`;
});

setInterval(() => {
  $("#clock").textContent = `Time: ${seconds()} s`;
}, 500);
enter("ready");
