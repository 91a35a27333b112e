// One dump in the panel: as it was logged or, for guards and JSON, made readable.

async function dumpView(box, selection, key) {
  const { rank, graph, compile, owner } = selection;
  const dump = owner.dumps[key];
  const logged = await dumpText(dump);
  const guards = key === "guards" && compile?.guards && (await readJson(compile.guards));
  const forms = guards
    ? { readable: "Table", logged: "As logged" }
    : looksLikeJson(dump, logged) && { readable: "Indented", logged: "As logged" };
  const side = [rank.number, graph?.name ?? compile?.index ?? "outside", key].join(":");

  function show(form) {
    const tools = [
      forms && segmented("Form", forms, form, show),
      routeLink("a.button", { view: "compare", ...NO_SELECTION, left: side, right: null }, "Compare"),
      h("button", { onclick: ({ target }) => copyText(logged, target) }, "Copy"),
      h("button", { title: formatBytes(dump.size), onclick: () => saveText(logged, dump, key) }, "Save"),
    ];
    if (guards && form === "readable") return fill(box, guardTable(guards, tools));
    const text = form === "readable" ? indentedJson(logged) : logged;
    const onLineClick = (line) => (view.highlight([line]), rememberInPanel({ dump: key, line, find: null }));
    const view = codeView(text, { language: dump.kind === "guards" ? "python" : dump.language, tools, onLineClick });
    const origin = [dump.name, dump.attempt > 0 && `attempt ${dump.attempt}`, dump.filename, text === "" && "empty"];
    fill(box, view.element, h("p.footnote", joined(origin, " · ")));
    if (route.find) view.find(route.find);
    else if (route.line) view.highlight([routeNumber("line")]);
    else if (dump.kind === "output_code") view.scrollToLine(firstOwnLine(text));
  }

  show(!forms || (guards && (route.find || route.line)) ? "logged" : "readable");
}

/** All output code starts with the same two screens of imports. */
function firstOwnLine(code) {
  const lines = code.split("\n", 100);
  return Math.max(
    1,
    lines.findIndex((line) => /^(# kernel path|\w+ = async_compile\.|class Runner|def call\()/.test(line)),
  );
}

function guardTable(guards, tools) {
  const from = (place) => place && [placeLink(place), place.code && h("div.mono.muted", shortened(place.code, 90))];
  return dataTable({
    rows: guards,
    filter: `Filter ${formatCount(guards.length, "guard")}`,
    tools: [h("span.spacer"), tools],
    columns: [
      {
        title: "Holds while",
        value: ([, check]) => check,
        cell: ([, check]) => h("span.mono.reason", { title: check.length > 240 && check }, shortened(check, 240)),
      },
      guards.some(([kind]) => kind) && {
        title: "Kind",
        value: ([kind]) => kind,
        cell: ([kind]) => h("span.badge", kind),
      },
      {
        title: "From",
        value: ([, , place]) => place && `${formatPlace(place)} ${place.code ?? ""}`,
        cell: ([, , place]) => from(place),
      },
    ],
  });
}

async function copyText(text, button) {
  try {
    await navigator.clipboard.writeText(text);
    button.textContent = "Copied";
  } catch {
    button.textContent = "The browser refused";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

function saveText(text, dump, key) {
  const extension = { python: "py", cpp: "cpp", json: "json" }[dump.language] ?? "txt";
  const href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  h("a", { href, download: `${key.replace(/[^\w-]+/g, "_")}.${extension}` }).click();
  URL.revokeObjectURL(href);
}
