from openbot_cli.main import app

app(prog_name="openbot")
