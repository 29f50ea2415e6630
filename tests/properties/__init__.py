"""Bad input: properties of every parser and renderer, and the limits on input. docs/safety.md says what they check."""
