"""From a voice note to its words, by a provider's endpoint or by Whisper on this machine."""
