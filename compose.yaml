# The whole hub in one container, on SQLite. Read the admin's token with:
#   docker compose exec openbot cat /data/admin-token
services:
  openbot:
    build: .
    restart: unless-stopped
    ports: ["127.0.0.1:8080:8080"]
    # Any other OPENBOT_* settings.
    env_file: [{path: .env, required: false}]
    environment:
      OPENBOT_PUBLIC_URL: ${OPENBOT_PUBLIC_URL:-http://127.0.0.1:8080}
    volumes: ["data:/data"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 60s
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8080/readyz')"]
      interval: 30s

volumes:
  data:
