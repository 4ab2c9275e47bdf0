"""What a request needs from the network, whichever way that is computed."""

import math
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import replace

import torch

from peerscope.errors import InputError
from peerscope.models.base import ANSWER_TOKENS, THINKING_TOKENS, Reply, Request, Usage
from peerscope.models.local.codec import Codec
from peerscope.models.local.template import TRANSCRIPT_STOP
from peerscope.models.marks import shows_thinking

Branch = tuple[int, ...]

_NOT_A_NUMBER = (
    "The model's output is not a number: it overflowed, or its weights are damaged. "
    "Try --dtype float32."
)


class Job:
    """Wants the next-token logits after `stem`, and after `stem` plus each of `branches`."""

    stem: list[int]
    branches: list[Branch]
    """Sorted. Holds the empty branch, and every prefix of each branch."""

    def __init__(self, future: Future[Reply]) -> None:
        self.future = future
        self.cached_tokens: int | None = None

    @property
    def length(self) -> int:
        return len(self.stem) + max(map(len, self.branches))

    @property
    def over(self) -> bool:
        """Answered, failed or cancelled."""
        return self.future.done()


class Scoring(Job):
    """The log probability of each option, given that the reply starts with the prefill."""

    def __init__(self, request: Request, future: Future[Reply], codec: Codec, limit: int) -> None:
        super().__init__(future)
        context, wholes = codec.continuations(request.messages, request.prefill, request.options)
        shared = len(context)
        while any(whole[:shared] != context[:shared] for whole in wholes):
            shared -= 1
        self._codec = codec
        self._input_tokens = len(context)
        self._thinks = codec.template.thinks(request.messages)
        self.stem = context[:shared]
        self._options = [tuple(whole[shared:]) for whole in wholes]
        self._tail = tuple(context[shared:])
        """The end of the context, where an option merges with it, as "(" and "A" into "(A"."""
        self._targets: dict[Branch, set[int]] = defaultdict(set, {self._tail: set()})
        for tokens in (*self._options, self._tail):
            for i, token in enumerate(tokens):
                self._targets[tokens[:i]].add(token)
        self.branches = sorted(self._targets)
        self._logprobs: dict[Branch, float] = {}
        self._covering: dict[Branch, float] = {}
        self._unseen = set(self.branches)
        self._likeliest = 0
        _check_length(request, self.stem, self.length, limit)

    def note(self, branch: Branch, logits: torch.Tensor) -> None:
        logprobs = logits.log_softmax(-1)
        targets = list(self._targets[branch])
        for token, value in zip(targets, logprobs[targets].tolist(), strict=True):
            self._logprobs[(*branch, token)] = value
        if branch == self._tail:
            self._likeliest = int(logprobs.argmax())
        elif branch == self._tail[: len(branch)]:
            covering = self._codec.extensions(self._tail[len(branch) :])
            self._covering[branch] = logprobs[covering].logsumexp(-1).item()
        self._unseen.discard(branch)
        if not self._unseen:
            settle(self.future, self._reply())

    def _chain(self, tokens: Branch) -> float:
        return sum(self._logprobs[tokens[: i + 1]] for i in range(len(tokens)))

    def _reply(self) -> Reply:
        # Options that merged include the tail's text, so divide by the chance of that text.
        ways = [self._chain(branch) + rest for branch, rest in self._covering.items()]
        given = torch.tensor(ways).logsumexp(-1).item() if ways else 0.0
        likeliest = self._codec.decode([self._likeliest])
        return Reply(
            text=likeliest,
            reasoned=self._thinks or shows_thinking(likeliest),
            logprobs=tuple(min(self._chain(option) - given, 0.0) for option in self._options),
            usage=Usage(self._input_tokens, 0, self.cached_tokens or 0),
        )


class Sampling(Job):
    """A reply, drawn a token at a time. Each token that does not end it joins the stem."""

    def __init__(
        self,
        request: Request,
        future: Future[Reply],
        codec: Codec,
        limit: int,
        stop_tokens: frozenset[int],
    ) -> None:
        super().__init__(future)
        self.stem = codec.prompt(request.messages, request.tools)
        self.branches = [()]
        _check_length(request, self.stem, len(self.stem) + 1, limit)
        self._answer_length = len(self.stem) + (request.max_tokens or ANSWER_TOKENS)
        room = 0 if request.max_tokens and request.caps_reasoning else THINKING_TOKENS
        self.final_length = min(self._answer_length + room, limit)
        self._input_tokens = len(self.stem)
        self._request = request
        self._codec = codec
        self._stop_tokens = stop_tokens
        self._generator: torch.Generator | None = None
        listed = request.structure if isinstance(request.structure, tuple) else ()
        is_free = not listed or request.tools or self._meant_to_think()
        self._endings = [] if is_free else [codec.tokens_of(reply) for reply in listed]
        """What is left to write of each reply of a closed list that this one may yet become."""

    def restrict(self, logits: torch.Tensor) -> None:
        """Rule out the tokens that lead to no reply of a closed list."""
        if self._endings:
            allowed = [token for rest in self._endings for token in rest[:1] or self._stop_tokens]
            kept = logits[allowed]
            logits.fill_(-math.inf)[allowed] = kept

    def fill(self, uniform: torch.Tensor) -> float:
        """Write this reply's next random numbers, if it needs any, and return its temperature."""
        if self._request.temperature <= 0:
            return 0.0
        if self._generator is None:
            self._generator = torch.Generator(uniform.device).manual_seed(self._request.seed)
        uniform.uniform_(generator=self._generator)
        return self._request.temperature

    def extend(self, token: int) -> None:
        self.stem.append(token)
        self._endings = [rest[1:] for rest in self._endings if rest[:1] == [token]]
        completes_list = self._endings and not any(self._endings)
        if token in self._stop_tokens or completes_list or self._speaks_for_user():
            self._finish("stop")
        elif len(self.stem) >= self.final_length or self._out_of_room():
            self._finish("length")

    def _out_of_room(self) -> bool:
        """Only a reply that thinks goes on past the cap for an answer."""
        if len(self.stem) != self._answer_length:
            return False
        return not (self._read().reasoned or self._meant_to_think())

    def _speaks_for_user(self) -> bool:
        """A model without a template has no end-of-turn token, and goes on with the transcript."""
        if not self._codec.template.is_transcript:
            return False
        recent = self.stem[self._input_tokens :][-len(TRANSCRIPT_STOP) :]
        return TRANSCRIPT_STOP in self._codec.decode(recent)

    def _read(self) -> Reply:
        output = self.stem[self._input_tokens :]
        spoken = output[:-1] if output[-1] in self._stop_tokens else output
        return self._codec.read_reply(self.stem[: self._input_tokens], spoken, self._request.tools)

    def _finish(self, reason: str) -> None:
        reply, template = self._read(), self._codec.template
        if template.is_transcript:
            reply = replace(reply, text=reply.text.partition(TRANSCRIPT_STOP)[0].rstrip())
        if reply.reasoned is None and reason == "length" and self._meant_to_think():
            # It may be thinking under marks that are not known here.
            reply = Reply(reasoning=reply.text, reasoned=True)
        output_tokens = len(self.stem) - self._input_tokens
        usage = Usage(self._input_tokens, output_tokens, self.cached_tokens or 0)
        reply = replace(reply, finish_reason=reason, usage=usage, reasoned=bool(reply.reasoned))
        settle(self.future, reply)

    def _meant_to_think(self) -> bool:
        return self._codec.template.thinks(self._request.messages)


def deliver(logits: torch.Tensor, readers: Sequence[tuple[int, Job, Branch]]) -> None:
    """Give each job its row of `logits`. A GPU is waited for once for each kind of job."""
    scored = [(row, job, branch) for row, job, branch in readers if isinstance(job, Scoring)]
    sampled = [(row, job) for row, job, _ in readers if isinstance(job, Sampling) and not job.over]
    if scored:
        rows = torch.stack([logits[row] for row, _, _ in scored]).cpu().float()
        for values, (_, scoring, branch) in zip(rows, scored, strict=True):
            if not math.isfinite(values.max().item()):
                settle(scoring.future, InputError(_NOT_A_NUMBER))
            elif not scoring.over:
                scoring.note(branch, values)
    if sampled:
        rows = torch.stack([logits[row] for row, _ in sampled]).float()
        jobs = [job for _, job in sampled]
        for sampling, values in zip(jobs, rows, strict=True):
            sampling.restrict(values)
        for sampling, token in zip(jobs, _draw(rows, jobs), strict=True):
            if token < 0:
                settle(sampling.future, InputError(_NOT_A_NUMBER))
            else:
                sampling.extend(token)


def _draw(logits: torch.Tensor, jobs: Sequence[Sampling]) -> list[int]:
    """A token for each row, or -1 where its logits are not numbers.

    This is Gumbel-max, where rounding changes a draw only if its two best tokens all but tie.
    """
    noise = torch.full_like(logits, 0.5)
    temperatures = torch.tensor([[job.fill(row)] for job, row in zip(jobs, noise, strict=True)])
    noise.log_().neg_().log_().mul_(temperatures.to(logits.device, non_blocking=True))
    drawn = (logits - noise).argmax(-1)
    tokens: list[int] = drawn.where(logits.amax(-1).isfinite(), -1).tolist()
    return tokens


def settle(future: Future[Reply], outcome: Reply | BaseException) -> None:
    """Deliver an outcome, unless the caller has stopped waiting."""
    with suppress(InvalidStateError):
        if isinstance(outcome, Reply):
            future.set_result(outcome)
        else:
            future.set_exception(outcome)


def _check_length(request: Request, stem: Sequence[int], needed: int, limit: int) -> None:
    if not stem:
        raise InputError(f"The prompt of {request.key} is empty. Give it some text.")
    if needed > limit:
        raise InputError(
            f"The prompt of {request.key} needs {needed:,} tokens, but the model's context holds "
            f"{limit:,}. Use fewer rounds or peers, shorter texts, or a longer-context model."
        )
