"""An agent that uses your Apps, with any OpenAI-compatible model.

export OPENBOT_TOKEN=$(openbot tokens create "My agent")
export MODEL_URL=http://localhost:11434/v1 MODEL=qwen3  # and MODEL_KEY, if it needs one
python examples/agent.py "What is on my calendar tomorrow?"
"""

import os
import sys
from typing import Any

import httpx

from openbot import OpenBot

MOST_STEPS = 20

key = {"Authorization": f"Bearer {os.environ.get('MODEL_KEY', 'none')}"}
with OpenBot() as hub, httpx.Client(base_url=os.environ["MODEL_URL"], headers=key, timeout=300) as model:
    chat = hub.chats.create("Example agent")
    messages: list[Any] = [{"role": "user", "content": " ".join(sys.argv[1:])}]
    for _ in range(MOST_STEPS):
        request = {"model": os.environ["MODEL"], "messages": messages, "tools": hub.tools.for_openai(chat.id)}
        reply = (
            model.post("/chat/completions", json=request).raise_for_status().json()["choices"][0]["message"]
        )
        messages.append(reply)
        if not reply.get("tool_calls"):
            print(reply["content"])
            break
        for tool_call in reply["tool_calls"]:
            print("Calling a tool. If it waits, run `openbot approve` in another terminal.", file=sys.stderr)
            messages.append(hub.tools.answer_openai(chat.id, tool_call, until="ended"))
    else:
        sys.exit(f"The model gave no answer in {MOST_STEPS} steps.")
