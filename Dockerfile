FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -o /out/weir \
      -ldflags "-s -w ${VERSION:+-X $(go list -m)/internal/version.Weir=$VERSION}" ./cmd/weir \
 && mkdir /out/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/weir /usr/bin/weir
COPY --from=build --chown=nonroot:nonroot /out/data /data
# This listens beyond loopback, so Weir starts only with WEIR_REQUIREPASS set.
ENV WEIR_BIND=0.0.0.0 WEIR_DIR=/data/weir
VOLUME /data
EXPOSE 6379 8379
ENTRYPOINT ["/usr/bin/weir"]
CMD ["serve"]
