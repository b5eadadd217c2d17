# Every image comes from this file:
#   docker build -t souk:devel .                                all binaries, for the charts
#   docker build -t souk-terminal:devel --target terminal .     a terminal's shell
#   docker build -t NAME --target BINARY .                      the first, with that binary as its entry point
FROM --platform=$BUILDPLATFORM node:22 AS web
WORKDIR /web
COPY web/package.json web/package-lock.json ./
RUN npm ci --ignore-scripts
COPY web .
RUN npm run build

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
COPY --from=web /web/dist web/dist
ARG TARGETOS TARGETARCH VERSION=devel
RUN GOOS=$TARGETOS GOARCH=$TARGETARCH make release-build VERSION=$VERSION OUT=/out

FROM alpine:3.22 AS terminal
RUN apk add --no-cache bash ca-certificates jq less && adduser -D -u 1000 terminal
COPY --from=registry.k8s.io/kubectl:v1.36.3 /bin/kubectl /usr/local/bin/
COPY --from=build /out/terminal-agent /usr/local/bin/
USER 1000:1000
ENTRYPOINT ["terminal-agent"]

FROM gcr.io/distroless/static:nonroot AS binaries
COPY --from=build /out/ /usr/local/bin/
USER 65532:65532

# Platform Mesh's charts set no command, so each binary that can stand in there has an image of its own.
FROM binaries AS marketplace-virtual-workspace
ENTRYPOINT ["marketplace-virtual-workspace"]

FROM binaries AS content-configuration-virtual-workspace
ENTRYPOINT ["content-configuration-virtual-workspace"]

FROM binaries AS content-configuration-controller-manager
ENTRYPOINT ["content-configuration-controller-manager"]

FROM binaries AS terminal-controller-manager
ENTRYPOINT ["terminal-controller-manager"]

FROM binaries AS souk
ENTRYPOINT ["souk"]
