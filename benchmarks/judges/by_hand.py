"""The loop that people write on the openai SDK: URL ROWS OUT AT_ONCE [aiohttp]"""

import asyncio
import csv
import json
import sys
from collections import Counter

import openai

SYSTEM = 'Reply in JSON with a short "reason", and then your "vote": "yes" or "no".'


async def main(url, rows, out, at_once, transport=None):
    """Ask three judges about each row, and write the winners."""
    http = openai.DefaultAioHttpClient() if transport else None
    client = openai.AsyncOpenAI(base_url=url, api_key="none", http_client=http)
    slots = asyncio.Semaphore(int(at_once))

    async def ask(model, question):
        messages = [
            {"role": "system", "content": SYSTEM},
            {"role": "user", "content": question},
        ]
        reply = await client.chat.completions.create(model=model, messages=messages)
        return json.loads(reply.choices[0].message.content)["vote"]

    async def decide(row):
        async with slots:
            votes = await asyncio.gather(*(ask(m, row["question"]) for m in "abc"))
        return Counter(votes).most_common(1)[0][0]

    with open(rows, encoding="utf-8") as file:
        async with client:
            winners = await asyncio.gather(*map(decide, csv.DictReader(file)))
    with open(out, "w", encoding="utf-8") as file:
        file.write("\n".join(["winner", *winners]))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
