# "make image" builds the program that this copies, for amd64 and arm64.
ARG BASE=gcr.io/distroless/static-debian12:nonroot

FROM ${BASE}
ARG TARGETARCH
COPY linux-${TARGETARCH}/scaletx-karpenter /scaletx-karpenter
# A number, so that runAsNonRoot can check it.
USER 65532:65532
ENTRYPOINT ["/scaletx-karpenter"]
