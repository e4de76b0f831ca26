"""The peer's side of benchmark.py: Curator sends CALLS requests of about BYTES bytes to OPENAI_BASE_URL."""

import os
import sys

from bespokelabs import curator

SENTENCE = "The assistant keeps to the policy of the shop, and helps as far as that allows. "


def main(calls: int, size: int) -> None:
    half = SENTENCE * (size // 2 // len(SENTENCE))
    llm = curator.LLM(
        model_name="gpt-4o",
        backend="openai",
        system_prompt=half,
        # Its rate limits are lifted, and it gets as many calls in flight as specalign does.
        backend_params={
            "base_url": os.environ["OPENAI_BASE_URL"],
            "max_requests_per_minute": 10**8,
            "max_tokens_per_minute": 10**12,
            "max_concurrent_requests": 256,
        },
    )
    answered = len(llm([f"{half}Request {i}." for i in range(calls)]).dataset)
    if answered != calls:
        sys.exit(f"{answered} of {calls} requests were answered")


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
