services:
  pocketdesk:
    build:
      context: .
      args:
        EXTRAS: ${EXTRAS:-}
    env_file:
      - path: .env
        required: false
    environment:
      POCKETDESK_HOME: /data
    volumes:
      - data:/data
    restart: unless-stopped
    # Long enough for order work in flight to finish.
    stop_grace_period: 60s
    healthcheck:
      test: ["CMD", "pocketdesk", "health"]
      interval: 60s
      timeout: 20s
      start_period: 90s
      retries: 3

volumes:
  data:
