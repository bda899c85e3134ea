# Foreshow with PostgreSQL, behind Caddy for TLS. docs/deploying.md has the steps.
name: foreshow

services:
  foreshow:
    build: { context: .., dockerfile: deploy/Containerfile }
    # The config is made once, in the home folder, so that `foreshow connect` can change it.
    command: [sh, -c, 'test -e foreshow.toml || printenv FIRST_CONFIG > foreshow.toml; exec foreshow serve']
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD:?Put POSTGRES_PASSWORD in deploy/.env}
      FIRST_CONFIG: |
        public_url = "https://${FORESHOW_HOST:?Put FORESHOW_HOST in deploy/.env}"
        listen = "0.0.0.0:8080"
        tls_by_proxy = true
        database = "postgresql://foreshow@database/foreshow"
    volumes: [home:/var/lib/foreshow]
    tmpfs: [/tmp]
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    networks: [default, store]
    depends_on:
      database: { condition: service_healthy }
    stop_grace_period: 100s  # running plans get 90 s to finish
    restart: unless-stopped

  database:
    image: postgres:15
    environment:
      POSTGRES_USER: foreshow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [database:/var/lib/postgresql/data]
    networks: [store]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, foreshow]
      interval: 3s
      retries: 20
    restart: unless-stopped

  proxy:
    image: caddy:2
    command: [caddy, reverse-proxy, --from, "${FORESHOW_HOST}", --to, "foreshow:8080"]
    ports: ["80:80", "443:443"]
    volumes: [certificates:/data]
    restart: unless-stopped

networks:
  store: { internal: true }

volumes:
  home:
  database:
  certificates:
