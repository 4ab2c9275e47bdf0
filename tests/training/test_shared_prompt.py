import pytest
import torch
from peft import LoraConfig, get_peft_model
from support.tiny_models import build_tiny_model
from support.training import GRPO, SMALL
from transformers import AutoModelForCausalLM

from peerscope import api
from peerscope.training.shared_prompt import share_prompts


@pytest.mark.parametrize("architecture", ["granite", "llama", "qwen2", "qwen3", "smollm3"])
def test_losses_and_gradients_are_those_of_trl(tmp_path, monkeypatch, architecture):
    model = f"hf:{build_tiny_model(tmp_path / 'model', architecture)}"
    # Two prompts, one padded; a short reply; and one that was cut off, and so is masked.
    tokens = torch.tensor(
        [[5, 6, 7, 20, 21, 22], [0, 8, 9, 23, 2, 0], [5, 6, 7, 24, 2, 0], [0, 8, 9, 25, 26, 27]]
    )
    mask = (tokens > 0).long()
    mask[3, 3:] = 0
    batch = {"prompt_ids": tokens[:, :3], "prompt_mask": mask[:, :3]}
    batch |= {"completion_ids": tokens[:, 3:], "completion_mask": mask[:, 3:]}
    batch |= {
        "advantages": torch.tensor([1.0, -2, 3, 4]),
        "old_per_token_logps": torch.zeros(4, 3) - 6,
    }
    batch["num_items_in_batch"] = mask[:, 3:].sum()
    outcomes, shapes = [], []

    def score(trainer, **_):
        network = trainer.model
        network.get_input_embeddings().register_forward_pre_hook(
            lambda _, given: shapes.append(tuple(given[0].shape))
        )
        loss = trainer.compute_loss(network, batch)
        outcomes.append([loss, *torch.autograd.grad(loss, list(network.parameters()))])
        raise api.RunStopped

    monkeypatch.setattr("transformers.Trainer.train", score)
    settings = SMALL | GRPO | {"full": True, "kl": 0, "reply_tokens": 3, "out": tmp_path / "out"}
    with pytest.raises(api.RunStopped):
        api.train(model, **settings)
    monkeypatch.setattr("peerscope.training.shared_prompt.can_share", lambda student: False)
    with pytest.raises(api.RunStopped):
        api.train(model, **settings)
    assert shapes == [(2, 2), (4, 4), (4, 6)]
    assert max(gradient.abs().max() for gradient in outcomes[1][1:]) > 0.01
    torch.testing.assert_close(*outcomes, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("adapted", [False, True])
def test_generation_has_the_same_logits_and_reads_each_prompt_once(tmp_path, adapted):
    network = AutoModelForCausalLM.from_pretrained(build_tiny_model(tmp_path / "model"))
    if adapted:
        lora = LoraConfig(task_type="CAUSAL_LM", target_modules="all-linear")
        network = get_peft_model(network, lora)
    tokens = torch.tensor([[5, 6, 7, 20], [0, 0, 8, 9], [5, 6, 7, 20], [0, 0, 8, 9]])
    asked = {"input_ids": tokens, "attention_mask": (tokens > 0).long(), "do_sample": False}
    asked |= {"max_new_tokens": 3, "output_logits": True, "return_dict_in_generate": True}
    plain, shapes = network.generate(**asked), []
    share_prompts(network)
    network.get_input_embeddings().register_forward_pre_hook(
        lambda _, given: shapes.append(tuple(given[0].shape))
    )
    torch.testing.assert_close(network.generate(**asked).logits, plain.logits)
    assert shapes[:2] == [(2, 3), (4, 1)]
