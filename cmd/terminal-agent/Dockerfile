# The image of a terminal's pod. From the repository's root:
#   docker build -f cmd/terminal-agent/Dockerfile -t souk-terminal .
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -buildvcs=false -trimpath -ldflags='-s -w' -o /terminal-agent ./cmd/terminal-agent

FROM alpine:3.22
RUN apk add --no-cache bash ca-certificates jq less && adduser -D -u 1000 terminal
COPY --from=registry.k8s.io/kubectl:v1.36.3 /bin/kubectl /usr/local/bin/
COPY --from=build /terminal-agent /usr/local/bin/
USER 1000:1000
ENTRYPOINT ["terminal-agent"]
