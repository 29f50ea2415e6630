FROM python:3.13-slim AS build
WORKDIR /source
COPY . .
# With commas: any of perps, semantic and voice.
ARG EXTRAS=""
RUN python -m venv /opt/pocketdesk && /opt/pocketdesk/bin/pip install --no-cache-dir -c constraints.txt ".${EXTRAS:+[$EXTRAS]}"
# So that a missing extra is named with the command that rebuilds the image.
RUN touch /opt/pocketdesk/docker-image

FROM python:3.13-slim
# For charts in Chinese.
RUN apt-get update && apt-get install -y --no-install-recommends fonts-wqy-microhei && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/pocketdesk /opt/pocketdesk
RUN useradd --create-home --uid 1000 desk && install -d -o desk -g desk -m 700 /data
ENV PATH=/opt/pocketdesk/bin:$PATH POCKETDESK_HOME=/data PYTHONUNBUFFERED=1
USER desk
WORKDIR /data
VOLUME /data
ENTRYPOINT ["pocketdesk"]
CMD ["run"]
