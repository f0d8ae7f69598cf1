FROM node:26-slim AS build
WORKDIR /source
COPY package.json bun.lock ./
RUN npx -y bun@1.5.0 install --frozen-lockfile --production
COPY . .
RUN npx -y bun@1.5.0 scripts/build.ts dist/turnpike
# Loopback within a container cannot be reached through a published port.
RUN mkdir dist/home && sed '/^listen/s/127.0.0.1/0.0.0.0/' adapters/starter.toml > dist/home/config.toml \
  && chmod -R go= dist/home

FROM debian:stable-slim
RUN useradd --uid 10001 --home-dir /var/lib/turnpike turnpike
COPY --from=build /source/dist/turnpike /usr/local/bin/turnpike
COPY --from=build --chown=turnpike:turnpike /source/dist/home /var/lib/turnpike
USER 10001
WORKDIR /var/lib/turnpike
VOLUME /var/lib/turnpike
EXPOSE 8787
HEALTHCHECK CMD ["turnpike", "status"]
ENTRYPOINT ["turnpike"]
