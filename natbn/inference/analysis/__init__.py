"""Questions about an answer: what drives it, what it hangs on, and what else might explain the evidence."""
