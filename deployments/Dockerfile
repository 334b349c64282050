# From the root of the repository: docker build -f deployments/Dockerfile -t mars .
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -trimpath -ldflags="-s -w" -o /mars ./cmd/mars

# Role jobs run a repo's own commands, so add the toolchains that your repos need to this image.
FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates git openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 10001 --home-dir /var/lib/mars mars \
    && install -d -o mars -g mars -m 700 /var/lib/mars /run/mars
COPY --from=build /mars /usr/bin/mars
USER 10001
ENV MARS_HOME=/var/lib/mars
VOLUME /var/lib/mars
ENTRYPOINT ["mars"]
CMD ["--help"]
