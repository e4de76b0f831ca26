#!/usr/bin/env python3
"""Fine-tune a whole model on specalign's pairs with TRL: DPO, plus an SFT term on the chosen answers.

It stops if a row would be cut or dropped. Install scripts/requirements.txt first.
"""

import argparse
import ctypes
import json
import platform
from pathlib import Path
from typing import Any

import torch
import trl.trainer.utils
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedTokenizerBase
from transformers.utils import is_torch_bf16_gpu_available
from trl import DPOConfig, DPOTrainer, SFTConfig, SFTTrainer

Row = dict[str, list[dict[str, str]]]
ANSWERS = ("chosen", "rejected")


def arguments() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a Hugging Face name, or a folder")
    add("--data", type=Path, default="output/trl/train.jsonl", help="pairs in the trl format")
    add("--out", type=Path, default="./tuned", help="the folder to save the model in")
    add("--epochs", type=positive, default=3, help="passes over the data")
    add("--learning-rate", type=positive, default=1e-4, help="the peak; lower it for a larger model")
    add("--beta", type=positive, default=0.1, help="how closely DPO holds to the starting model")
    add("--sft-weight", type=float, default=1.0, help="the weight of the SFT term; 0 is plain DPO")
    add("--batch-size", type=count, default=4, help="pairs in a step")
    add("--max-steps", type=count, help="train for this many steps, in place of --epochs")
    add("--max-length", type=count, help="stop if a row has more tokens than this; by default, fit the longest")
    add("--seed", type=int, default=0, help="decides the order of the rows")
    add("--sft-only", action="store_true", help="plain SFT on the chosen answers, as a baseline")
    return parser


def positive(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError(f"should be above 0, not {text}")
    return float(text)


def count(text: str) -> int:
    positive(text)
    return int(text)


def read_rows(path: Path) -> list[Row]:
    rows = []
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
            rows.append(
                {k: [{"role": m["role"], "content": m["content"]} for m in row[k]] for k in ("prompt", *ANSWERS)}
            )
        except (ValueError, KeyError, TypeError):
            raise ValueError(f"{path}:{number}: not a row of `specalign export --format trl`") from None
    if not rows:
        raise ValueError(f"{path} holds no pairs")
    return rows


def fitting_length(rows: list[Row], tokenizer: PreTrainedTokenizerBase, limit: int, answers: tuple[str, ...]) -> int:
    """Return the length of the longest row as the trainer will see it, or raise if that is over the limit."""
    lengths = [
        max(len(tokenizer.apply_chat_template(row["prompt"] + row[side], return_dict=False)) for side in answers)
        for row in rows
    ]
    if over := sum(n > limit for n in lengths):
        raise ValueError(
            f"{over} of {len(rows)} rows would be cut or dropped: the longest has {max(lengths)} tokens, "
            f"and --max-length or the model's context allows {limit}"
        )
    return max(lengths)


def device_settings(batch_size: int) -> dict[str, Any]:
    """Keep TRL's defaults on a GPU. On a CPU, spend memory to save time."""
    if torch.accelerator.is_available():
        return {"bf16": is_torch_bf16_gpu_available(), "per_device_train_batch_size": batch_size}
    if platform.libc_ver()[0] == "glibc":  # keep freed memory, or half of each step goes on page faults
        m_trim_threshold, m_mmap_max = -1, -4
        ctypes.CDLL(None).mallopt(m_trim_threshold, -1)
        ctypes.CDLL(None).mallopt(m_mmap_max, 0)
    # In the pinned TRL, this name only decides whether the output layer skips the prompt's tokens, as it does on a GPU.
    # Later versions do not have it, and then keep their own behaviour.
    if hasattr(trl.trainer.utils, "_use_triton"):
        vars(trl.trainer.utils)["_use_triton"] = lambda _device: True
    return {
        "use_cpu": True,
        "bf16": any(has for feature, has in torch.cpu.get_capabilities().items() if feature.endswith("bf16")),
        "gradient_checkpointing": False,
        "per_device_train_batch_size": 1,  # no pair is padded to the length of another
        "gradient_accumulation_steps": batch_size,
        "pad_to_multiple_of": 16,  # a kernel is built and kept for each distinct length
    }


def prepare(args: argparse.Namespace) -> DPOTrainer | SFTTrainer:
    if not 0 <= args.sft_weight < float("inf"):
        raise ValueError("--sft-weight should be 0 or more")
    rows = read_rows(args.data)
    name = args.model.removeprefix("hf:")
    if name.startswith((".", "/")) and not Path(name).is_dir():
        raise ValueError(f"--model: there is no folder {name}")
    tokenizer = AutoTokenizer.from_pretrained(name)
    # Small updates vanish in 16-bit weights, so only the arithmetic is done in bf16.
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    context = getattr(model.config.get_text_config(), "max_position_embeddings", tokenizer.model_max_length)
    limit = min(context, args.max_length or context)
    longest = fitting_length(rows, tokenizer, limit, ANSWERS[:1] if args.sft_only else ANSWERS)
    print(f"{len(rows)} pairs; the longest has {longest} tokens.")

    settings = device_settings(args.batch_size) | {
        "output_dir": str(args.out),
        "num_train_epochs": args.epochs,
        "max_steps": args.max_steps or -1,
        "learning_rate": args.learning_rate,
        "max_length": longest,
        "seed": args.seed,
        "logging_steps": 1,
        "save_strategy": "no",
        "report_to": "none",
    }
    if args.sft_only:
        chosen = Dataset.from_list([{"prompt": row["prompt"], "completion": row["chosen"]} for row in rows])
        return SFTTrainer(model, args=SFTConfig(**settings), train_dataset=chosen, processing_class=tokenizer)
    config = DPOConfig(
        **settings,
        beta=args.beta,
        loss_type=["sigmoid", "sft"],
        loss_weights=[1.0, args.sft_weight],
        precompute_ref_log_probs=True,
    )
    return DPOTrainer(model, args=config, train_dataset=Dataset.from_list(rows), processing_class=tokenizer)


def main() -> None:
    parser = arguments()
    args = parser.parse_args()
    try:
        trainer = prepare(args)
    except (OSError, ValueError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    trainer.train()
    trainer.model.config.use_cache = True  # training turns it off, which would slow the saved model's answers
    trainer.save_model()
    print(f"Saved the model in {args.out}.")


if __name__ == "__main__":
    main()
