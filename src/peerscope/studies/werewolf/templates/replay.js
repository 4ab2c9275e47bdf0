(() => {
  const root = document.currentScript.parentElement;
  const find = (selector) => root.querySelector(selector);
  const all = (selector) => root.querySelectorAll(selector);
  const { sentences, games } = JSON.parse(find("script[type]").textContent);
  const [gameMenu, viewerMenu] = all("select");
  const endings = { good: "good team won", wolf: "wolves won", draw: "draw" };
  const EVERYTHING = 0, ONLOOKER = -1; // Any other viewer is a seat.
  const SHORT_THOUGHT = 300;
  let round = 1;

  // Players' words only ever become text nodes.
  function element(tag, className, ...children) {
    const made = document.createElement(tag);
    made.className = className;
    made.append(...children.filter(Boolean));
    return made;
  }

  function seatCard(game, index, viewer, number) {
    const seat = index + 1;
    const role = game.roles[index];
    const packmate = role === "werewolf" && game.roles[viewer - 1] === "werewolf";
    const known = viewer === EVERYTHING || viewer === seat || packmate;
    const out = game.events.some((event) => event.round < number && event.gone?.includes(seat));
    return element("li", `${known ? role : ""} ${out ? "out" : ""}`,
      element("b", "", `Player ${seat}`),
      element("span", "", (known ? role : "?") + (out ? ", out" : "")),
      (viewer === EVERYTHING || viewer === seat) && element("span", "", game.players[index]));
  }

  function reasoning(thought) {
    if (thought.length <= SHORT_THOUGHT) return element("small", "thought", `Private reasoning: ${thought}`);
    const summary = `Private reasoning (${thought.length.toLocaleString("en")} characters)`;
    return element("details", "", element("summary", "", summary), element("div", "thought", thought));
  }

  function eventLine(event, viewer) {
    const own = viewer === EVERYTHING || viewer === event.seat;
    return element("li", `${event.only ? "private" : ""} ${event.seat ? "" : "moderator"}`,
      sentences[event.line],
      event.words && element("q", "", event.words),
      own && event.note && element("small", "mark", event.note),
      own && event.thought && reasoning(event.thought));
  }

  function roundOf(game, viewer, number) {
    const seen = game.events.filter((event) =>
      event.round === number && (viewer === EVERYTHING || !event.only || event.only.includes(viewer)));
    const seats = element("ul", "seats", ...game.roles.map((_, index) => seatCard(game, index, viewer, number)));
    const events = element("ol", "events", ...seen.map((event) => eventLine(event, viewer)));
    seats.ariaLabel = "Seats at the start of the round";
    events.ariaLabel = "What happened";
    wrapNames(seats, 12);
    return element("div", "round", element("h3", "", `Round ${number}`), seats, events);
  }

  // The screen shows one round, and paper shows them all.
  function show(wanted) {
    const rounds = all(".round");
    round = Math.max(1, Math.min(wanted, rounds.length));
    rounds.forEach((one, index) => one.classList.toggle("shown", index + 1 === round));
    for (const output of all("output")) output.textContent = `Round ${round} of ${rounds.length}`;
    for (const button of all("button")) button.ariaDisabled = round === (button.name === "back" ? 1 : rounds.length);
  }

  // The menus tell a viewer nothing that it could not have known: no role, and no ending.
  function draw() {
    const game = games[gameMenu.selectedIndex], viewer = Number(viewerMenu.value);
    games.forEach(({ name, allocation, winner }, index) => {
      const about = `${allocation ? ` (${allocation})` : ""}: ${endings[winner] ?? "unfinished"}`;
      gameMenu.options[index].text = name + (viewer === EVERYTHING ? about : "");
    });
    const rounds = Array.from({ length: game.events.at(-1).round }, (_, index) => roundOf(game, viewer, index + 1));
    find(".rounds").replaceChildren(...rounds);
    show(round);
  }

  gameMenu.append(...games.map(() => new Option()));
  viewerMenu.append(
    new Option("Everything shown", EVERYTHING),
    ...games[0].roles.map((_, index) => new Option(`Player ${index + 1}`, index + 1)),
    new Option("An onlooker", ONLOOKER));
  gameMenu.onchange = () => { round = 1; draw(); };
  viewerMenu.onchange = draw;
  for (const button of all("button")) {
    button.onclick = () => {
      if (button.ariaDisabled === "true") return;
      show(round + (button.name === "back" ? -1 : 1));
      if (!button.closest(".controls")) find(".controls").scrollIntoView();
    };
  }
  draw();
})();
