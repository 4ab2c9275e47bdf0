"""Triage hands off to a clerk, who has a researcher as a tool. The provider keeps the turns."""

import sys

from agents import Agent, Runner

researcher = Agent(name="researcher", instructions="You research orders.", model="m")
ask = researcher.as_tool("ask_researcher", "Ask about an order.")
billing = Agent(name="billing", instructions="You handle billing.", tools=[ask], model="m")
shipping = Agent(name="shipping", instructions="You handle shipping.", model="m")
triage = Agent(name="triage", instructions="You triage.", handoffs=[billing, shipping], model="m")
print(Runner.run_sync(triage, sys.stdin.read(), auto_previous_response_id=True).final_output)
