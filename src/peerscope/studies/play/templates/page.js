"use strict";
const POLL_MS = 700;
const SETTLE_MS = 500; // New buttons take no taps for this long, so a double tap acts once.
const BACK_MS = 4000;
// A link from a message may bring a "/" or a full stop with it.
const LINK = location.pathname.replace(/(%..|[^\w-])+$/, "");
const WITH_SCREEN = [200, 409, 422]; // Other answers, such as a proxy's errors, may be JSON too.
const PHASES = { night: "Night", talk: "Discussion", vote: "Vote", runoff: "Run-off", over: "Game over" };
const byId = (id) => document.getElementById(id);

let drawn = {}; // What each part of the page last showed, so that a poll disturbs no typing.
let requests = 0;
let outbox = null; // What the person has sent. It goes again until the server answers.
let draft = null; // What is typed or picked on the open turn, and what the server has of it.
let lostAt = -Infinity;
let timer;

// Whatever a player or researcher wrote only ever becomes a text node.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

const paragraphs = (texts) => texts.map((text) => element("p", { className: "text" }, text));
const buttons = (...children) => element("div", { className: "buttons" }, ...children);
const button = (text, onclick, className = "") =>
  element("button", { type: "button", onclick, className }, text);
const step = (text, name, className) => button(text, () => send("step", { step: name }), className);

function changed(part, value) {
  const now = JSON.stringify(value);
  const differs = drawn[part] !== now;
  drawn[part] = now;
  return differs;
}

function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

// Talking to the server

// Sending anything twice is safe: it names its step, question or turn, and the server takes it once.
async function exchange() {
  const number = ++requests;
  clearTimeout(timer);
  const typing = draft;
  const unsaved = typing?.choice != null && typing.choice !== typing.saved;
  const { route, body } = outbox ??
    (unsaved ? { route: "draft", body: { turn: typing.turn, choice: typing.choice } } : { route: "screen" });
  let status, screen;
  try {
    const response = await fetch(`${LINK}/${route}`, {
      method: body ? "POST" : "GET",
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(10000),
    });
    status = response.status;
    if (WITH_SCREEN.includes(status)) screen = await response.json();
  } catch {
    // There is no screen, which `showTrouble` tells the person.
  }
  if (number !== requests) return; // A later answer is on its way.
  showTrouble(status, screen);
  const delivered = screen && outbox;
  if (screen) {
    if (route === "draft") typing.saved = body.choice;
    setOutbox(null);
    draw(screen);
  }
  if (screen?.phase === "over" || ["declined", "missed"].includes(screen?.stage)) {
    byId("trouble").hidden = true;
    return;
  }
  const hurry = delivered || screen?.turn?.seconds_left <= 2;
  timer = setTimeout(exchange, hurry ? 100 : POLL_MS);
}

function showTrouble(status, screen) {
  let trouble = "";
  if (status === 404) trouble = "This link is not in use any more.";
  else if (!screen && outbox) trouble = "Your answer has not got through yet. This page keeps trying to send it.";
  else if (!screen) trouble = "The server is not answering. Your place is kept, and this page keeps trying.";
  else if (performance.now() - lostAt < BACK_MS) trouble = "The connection was lost for a moment, and is back.";
  if (!screen) {
    lostAt = performance.now();
    showClock();
  }
  setText("trouble", trouble);
  byId("trouble").hidden = !trouble;
}

// The open rules cover the footer, so they have a copy of the clock and of the status.
function showClock(seconds) {
  for (const id of ["clock", "rules-clock"]) {
    setText(id, seconds >= 0 ? `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")} left` : "");
    byId(id).classList.toggle("urgent", seconds <= 20);
  }
}

function setOutbox(sent) {
  outbox = sent;
  document.body.classList.toggle("sending", Boolean(sent));
  if (byId("words")) byId("words").readOnly = Boolean(sent);
}

function send(route, body) {
  if (outbox) return;
  setOutbox({ route, body });
  exchange();
}

function replace(place, ...content) {
  place.replaceChildren(...content);
  place.classList.add("settling");
  clearTimeout(place.settled);
  place.settled = setTimeout(() => place.classList.remove("settling"), SETTLE_MS);
}

// Forms

function choiceForm(question, options, choose, ...more) {
  const wordy = options.some((option) => option.length > 10) ? "wordy" : "";
  const radios = options.map((option, value) => element("label", { className: "option" },
    element("input", { type: "radio", name: "choice", value, required: true }), option));
  // The group takes the focus: a ring round the first option would nudge people towards it.
  const group = element("fieldset", { tabIndex: -1 },
    element("legend", {}, question),
    element("div", { className: `options ${wordy}` }, ...radios));
  group.onkeydown = (event) => {
    if (event.target !== group || !event.key.startsWith("Arrow")) return;
    event.preventDefault();
    const input = radios.at(/Up|Left/.test(event.key) ? -1 : 0).control;
    input.checked = true;
    input.focus();
    input.dispatchEvent(new Event("change", { bubbles: true }));
  };
  const form = element("form", {}, group, buttons(element("button", {}, "Confirm"), ...more));
  form.onsubmit = (event) => {
    event.preventDefault();
    choose(Number(new FormData(form).get("choice")));
  };
  return form;
}

function speechForm(turn, say) {
  const left = element("span", { className: "note" });
  const words = element("textarea", {
    id: "words", rows: 3, required: true, maxLength: turn.speech_chars, enterKeyHint: "send",
  });
  const form = element("form", {},
    element("label", { className: "question", htmlFor: "words" }, turn.question),
    words,
    buttons(element("button", {}, "Send"), button("Say nothing", () => say(""), "quiet"), left));
  words.value = draft.choice ?? "";
  const count = () => (left.textContent = `${turn.speech_chars - words.value.length} left`);
  words.oninput = () => {
    count();
    keepDraft(words.value);
  };
  words.onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    say(words.value);
  };
  count();
  return form;
}

function targetForm(turn, choose) {
  const form = choiceForm(turn.question, turn.options, choose);
  if (draft.choice !== null) form.querySelectorAll("input")[draft.choice].checked = true;
  form.onchange = () => keepDraft(Number(new FormData(form).get("choice")));
  return form;
}

// The server plays a draft if time runs out. The copy here outlives a reload and a restart.
function keepDraft(choice) {
  draft.choice = choice;
  drafts.setItem(`${LINK} ${draft.turn}`, JSON.stringify(choice));
}

function openDraft(turn) {
  const kept = JSON.parse(drafts.getItem(`${LINK} ${turn.key}`));
  return { turn: turn.key, choice: kept ?? turn.draft, saved: turn.draft };
}

const drafts = (() => {
  try {
    return sessionStorage;
  } catch {
    return { getItem: () => null, setItem() {} };
  }
})();

// Before the game

const LOBBY = {
  consent: (screen) => ["Before you start",
    ...paragraphs(screen.consent.trim().split(/\n\s*\n/)),
    buttons(step("I agree", "agreed"), button("I do not agree", () => showLobby("declining", screen), "quiet"))],
  declining: (screen) => ["Decline to take part?",
    ...paragraphs(["If you decline, your seat is given up and this link cannot be used to play."]),
    buttons(button("Go back", () => showLobby("consent", screen), "quiet"), step("Yes, decline", "declined"))],
  declined: () => ["Thank you", ...paragraphs(["You are not taking part. You may close this page."])],
  rules: (screen) => ["How Werewolf is played",
    ...paragraphs(screen.rules), buttons(step("Continue", "read"))],
  questionnaire: (screen) => {
    const answer = (choice) => send("answer", { question: screen.question, choice });
    return [`Question ${screen.question + 1} of ${screen.questions}`,
      element("progress", { value: screen.question, max: screen.questions, ariaLabel: "Progress" }),
      element("p", { className: "note" },
        "Pick the response closest to what you would do. None is better than another."),
      choiceForm(screen.situation, screen.options, answer, button("Skip", () => answer(null), "quiet"))];
  },
  start: (screen) => ["Ready to play?",
    ...paragraphs([
      `You have ${screen.time_limit} seconds for each turn. When time runs out, whatever you have ` +
        "typed or picked is sent. If there is nothing, you stay silent or a move is made for you at random.",
      "A player can be put out of the game early, even before their first turn. If that is you, you " +
        "can watch to the end, and you still win if your team does.",
      "If you reload this page or lose your connection, your place is kept."]),
    buttons(step("Start", "ready"))],
  ready: ({ waiting_for: people, minutes_left: minutes }) => !people ? ["The game is starting"] : [
    `Waiting for ${people} more ${people === 1 ? "person" : "people"}`,
    ...paragraphs([`The game starts on this page when they are ready${minutes
      ? `, or without them in ${minutes === 1 ? "a minute" : `${minutes} minutes`}` : ""}. Please keep it open.`])],
  missed: () => ["The game started without you", ...paragraphs(["Please tell whoever sent you the link."])],
};

function drawLobby(screen) {
  if (changed("lobby", screen)) showLobby(screen.stage, screen);
}

function showLobby(stage, screen) {
  const [title, ...content] = LOBBY[stage](screen);
  const heading = element("h1", { tabIndex: -1 }, title);
  replace(byId("lobby"), heading, ...content);
  (byId("lobby").querySelector("fieldset") ?? heading).focus({ preventScroll: true });
  scrollTo(0, 0);
}

// The game

function seatCard({ seat, alive, role }, screen) {
  const me = seat === screen.seat;
  const speaking = seat === screen.speaker;
  const marks = [me && "you", role, !alive && "out", speaking && !me && "speaking"];
  const classes = [me && "me", role, !alive && "out", speaking && "speaking"];
  return element("li", { className: classes.filter(Boolean).join(" ") },
    element("b", {}, `Player ${seat}`), marks.filter(Boolean).join(", ") || "alive");
}

function logLines(event, screen) {
  const classes = [!event.seat && "moderator", event.private && "private", event.seat === screen.seat && "me"];
  const line = element("p", { className: classes.filter(Boolean).join(" ") },
    event.private && element("small", {}, "Secret "),
    event.line,
    event.words && element("bdi", {}, event.words),
    event.note && element("em", {}, event.note));
  return event.kind === "night" ? [element("h2", {}, `Round ${event.round}`), line] : [line];
}

function drawTurn(screen) {
  const { turn } = screen;
  showClock(turn?.seconds_left);
  setText("late", screen.late ?? "");
  setText("fate", screen.fate ?? "");
  document.title = turn ? "Your turn: Werewolf" : "Werewolf";
  if (draft && turn?.draft === null) draft.saved = null; // The server has restarted.
  if (!changed("turn", turn?.key ?? null)) return;
  draft = turn && openDraft(turn);
  follow(true); // Nobody should speak or vote without seeing what was last said.
  const move = (choice) => send("move", { turn: turn.key, choice });
  const form = turn && (turn.options.length ? targetForm : speechForm)(turn, move);
  replace(byId("turn"), form ?? "");
  // On a touch screen, focus on the text box would raise the keyboard over unread speeches.
  const wanted = matchMedia("(pointer: coarse)").matches ? "fieldset" : "fieldset, textarea";
  (form?.querySelector(wanted) ?? byId("log")).focus();
}

function drawGame(screen) {
  const log = byId("log");
  byId("game").className = `${screen.phase} ${screen.turn ? "asking" : ""}`;
  setText("phase", `Round ${screen.round}: ${PHASES[screen.phase]}`);
  setText("identity", screen.identity);
  setText("status", screen.status + (screen.phase === "over" ? " Thank you for playing." : ""));
  setText("rules-status", screen.status);
  if (changed("seats", [screen.seats, screen.speaker])) {
    byId("seats").replaceChildren(...screen.seats.map((seat) => seatCard(seat, screen)));
  }
  if (changed("rules", screen.rules)) {
    byId("rulebook").replaceChildren(...paragraphs(screen.rules));
  }
  const news = screen.events.slice(log.querySelectorAll("p").length);
  log.append(...news.flatMap((event) => logLines(event, screen)));
  drawTurn(screen);
  if (news.length) follow();
}

// The log keeps to its end until the reader scrolls back, and again from their next turn or move.
// A keyboard or a turn of the screen scrolls it too, but unlike the reader also changes its size.
let following = true;
let logSize;
const sizeOf = (log) => [log.clientWidth, log.clientHeight, log.scrollHeight].join();

function follow(wanted = following) {
  const log = byId("log");
  following = wanted;
  byId("latest").hidden = following;
  if (following) log.scrollTop = log.scrollHeight;
  logSize = sizeOf(log);
}

byId("log").onscroll = ({ target: log }) => {
  if (sizeOf(log) !== logSize) return follow();
  following = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  byId("latest").hidden = following;
};
byId("latest").onclick = () => {
  follow(true);
  byId("log").focus();
};
new ResizeObserver(() => follow()).observe(byId("log"));

function draw(screen) {
  const playing = screen.stage === "game";
  byId("game").hidden = !playing;
  byId("lobby").hidden = playing;
  if (playing) byId("lobby").replaceChildren();
  (playing ? drawGame : drawLobby)(screen);
}

byId("show-rules").onclick = () => byId("rules").showModal();
document.onvisibilitychange = exchange; // A phone that is put away stops its timers.
exchange();
