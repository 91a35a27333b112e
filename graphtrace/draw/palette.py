"""The colours of a picture file. The report's style sheet overrides them by class, for its dark theme."""

INK = {"paper": "#ffffff", "edge": "#8793a3"}
# Fill and outline. The name always tells the kind too.
KINDS = {
    "generated": ("#eaf2fd", "#6f9fdc"),
    "extern": ("#fdf3e1", "#dba449"),
    "collective": ("#f9eaf4", "#c66fa8"),
    "wait": ("#fcf5fa", "#d9aac9"),
    "control": ("#e6f5ef", "#47a88b"),
    "op": ("#ffffff", "#c3cad4"),
    "recomputed": ("#fff8f5", "#c8502e"),
    "subgraph": ("#f7fbf9", "#47a88b"),
    "fold": ("#f7f8fa", "#7d8898"),
}
STYLES = {
    "name": "#1b2129",
    "plain": "#2d3642",
    "muted": "#5f6b7a",
    "word": "#1a7553",
    "place": "#2660b8",
    "mark": "#b5411f",
    "figure": "#6b46c1",
}
