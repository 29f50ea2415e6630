"""Sign in with ChatGPT, by OpenAI's flow for open-source apps that run on their owner's machine."""
