ARG GO_IMAGE=golang:1.26-bookworm
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN GOWORK=off go build -trimpath -ldflags="-s -w -X github.com/assaybot/assay/internal/cli.stampedVersion=${VERSION}" -o /assay .
# Checking the embedder fetches its model and runtime, against their checksums.
RUN XDG_CACHE_HOME=/models /assay doctor embedder && chmod -R a+rX /models

FROM ${BASE_IMAGE}
# Group 0 may write the data folder too, for platforms that choose the user.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates git && rm -rf /var/lib/apt/lists/* \
    && install -d -o 65532 -g 0 -m 770 /var/lib/assay
COPY --from=build /models /usr/share
COPY --from=build /assay /usr/local/bin/assay
ENV XDG_CACHE_HOME=/usr/share ASSAY_DATA_DIR=/var/lib/assay HOME=/var/lib/assay
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["assay"]
CMD ["up"]
