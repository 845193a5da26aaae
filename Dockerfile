# A server with no torch. The bundle is mounted at /bundle. See docs/serving.md.
#   CPU: docker build -t ppe .
#   GPU: docker build -t ppe --build-arg EXTRAS=tensorrt .
FROM python:3.14-slim
ARG EXTRAS=cpu
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source[${EXTRAS}]" \
    && useradd --create-home ppe && install --directory --owner ppe /engines
USER ppe
ENV PPE_HOME=/engines
VOLUME /engines
EXPOSE 50051 8080
# It refuses to start until it is given TLS and a token, or --insecure. `docker stop` waits 10 s.
ENTRYPOINT ["ppe", "serve", "--bundle", "/bundle", "--host", "0.0.0.0", "--grace", "9"]
