"""Our method, the distilled mirror: it leaves the gendered words alone, and edits the rest. See docs/mirror.md."""
