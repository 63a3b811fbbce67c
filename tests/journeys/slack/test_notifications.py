import os
import signal


async def test_news_reaches_the_channel_once_even_if_the_bot_was_down(slack, site):
    await site.pinard("notify", "Deploys", "are <!channel> frozen")
    await slack.until(lambda: slack.find("Deploys are <!channel> frozen"))
    os.kill(site.pid("bot"), signal.SIGSTOP)
    await site.pinard("notify", "--parcelle", "billing", "Invoices are done")
    await site.crash("bot")
    await slack.until(lambda: slack.find("Invoices are done"))
    assert len(slack.messages()) == 2
