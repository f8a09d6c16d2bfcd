# Build from the repository's root: docker build -f deploy/Dockerfile -t spiralwatch .
FROM python:3.11.13-slim-bookworm AS build
RUN apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev
# A kernel that does not compile then fails the build.
ARG SPIRALWATCH_REQUIRE_KERNEL=1
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY tools/build_kernel.py tools/
COPY streams streams
RUN python -m venv /opt/spiralwatch \
    && /opt/spiralwatch/bin/pip install --no-cache-dir --constraint constraints.txt '.[msk]'

FROM python:3.11.13-slim-bookworm
# A new volume takes the owner of the folder that it is mounted on.
RUN useradd --uid 10001 --create-home spiralwatch \
    && install --directory --owner 10001 /var/lib/spiralwatch
COPY --from=build /opt/spiralwatch /opt/spiralwatch
# A number, so that Kubernetes can tell that it is not root.
USER 10001
WORKDIR /home/spiralwatch
ENV PATH=/opt/spiralwatch/bin:$PATH
ENV SPIRALWATCH_METRICS_HOST=0.0.0.0
ENV SPIRALWATCH_METRICS_PORT=9464
EXPOSE 9464
HEALTHCHECK --interval=15s --start-period=30s CMD ["python", "-c", "import os, urllib.request; urllib.request.urlopen(f'http://127.0.0.1:{os.environ[\"SPIRALWATCH_METRICS_PORT\"]}/healthz', timeout=5)"]
ENTRYPOINT ["spiralwatch"]
CMD ["worker"]
