"""The tiny models that the tests export: every family with every task, and each family's config switches.

After a change here, run tools/make_checkpoint_fixtures.py.
"""

from dataclasses import dataclass, field

TEXT_HEADS = {
    "feature-extraction": "Model",
    "text-classification": "ForSequenceClassification",
    "token-classification": "ForTokenClassification",
    "question-answering": "ForQuestionAnswering",
    "fill-mask": "ForMaskedLM",
    "multiple-choice": "ForMultipleChoice",
}
XLM_HEADS = {**TEXT_HEADS, "question-answering": "ForQuestionAnsweringSimple", "fill-mask": "WithLMHeadModel"}
LABELS = {
    "text-classification": ["bad", "fair", "good"],
    "token-classification": ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"],
    "image-classification": ["cat", "dog", "fish", "bird"],
}

VOCABULARY_SIZE = 96
PAD_ID, SEPARATOR_ID = 1, 2
COMMON = {"vocab_size": VOCABULARY_SIZE, "max_position_embeddings": 160, "pad_token_id": PAD_ID}
BERT = {
    **COMMON,
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 64,
}
ROBERTA = {**BERT, "type_vocab_size": 1, "layer_norm_eps": 1e-5}
XLM = {**COMMON, "emb_dim": 32, "n_layers": 2, "n_heads": 4}
DEBERTA = {**BERT, "relative_attention": True, "position_biased_input": False, "pos_att_type": "p2c|c2p"}
DEBERTA_V3 = {**DEBERTA, "position_buckets": 16, "share_att_key": True, "norm_rel_ebd": "layer_norm"}
MODERNBERT_TOKENS = {"bos_token_id": 0, "cls_token_id": 0, "eos_token_id": 2, "sep_token_id": 2}
GROUPED = {**BERT, "num_attention_heads": 4, "num_key_value_heads": 2}
GEMMA = {
    **GROUPED,
    "num_key_value_heads": 1,
    "head_dim": 16,
    "query_pre_attn_scalar": 48,
    "sliding_window": 6,
    "sliding_window_pattern": 2,
}
EMBEDDER_HEADS = {task: TEXT_HEADS[task] for task in ["feature-extraction", "text-classification"]}
TAGGER_HEADS = EMBEDDER_HEADS | {"token-classification": TEXT_HEADS["token-classification"]}


@dataclass(frozen=True)
class Family:
    class_stem: str
    config: dict
    heads: dict = field(default_factory=lambda: TEXT_HEADS)
    takes_types: bool = True


FAMILIES = {
    "bert": Family("Bert", BERT),
    "albert": Family("Albert", {**BERT, "embedding_size": 16}),
    "convbert": Family("ConvBert", {**BERT, "embedding_size": 32, "num_attention_heads": 4}),
    "electra": Family("Electra", {**BERT, "embedding_size": 16}),
    "roformer": Family("RoFormer", BERT),
    "mobilebert": Family(
        "MobileBert", {**BERT, "hidden_size": 64, "embedding_size": 32, "intra_bottleneck_size": 32}
    ),
    "xlm": Family("XLM", XLM, XLM_HEADS),
    "flaubert": Family("Flaubert", XLM, XLM_HEADS),
    "distilbert": Family(
        "DistilBert", {**COMMON, "dim": 32, "n_layers": 2, "n_heads": 2, "hidden_dim": 64}, takes_types=False
    ),
    "mpnet": Family("MPNet", BERT, takes_types=False),
    "roberta": Family("Roberta", ROBERTA, takes_types=False),
    "camembert": Family("Camembert", ROBERTA, takes_types=False),
    "xlm-roberta": Family("XLMRoberta", ROBERTA, takes_types=False),
    "deberta": Family(
        "Deberta",
        DEBERTA,
        {task: name for task, name in TEXT_HEADS.items() if task != "multiple-choice"},
        takes_types=False,
    ),
    "deberta-v2": Family("DebertaV2", DEBERTA_V3, takes_types=False),
    "big_bird": Family("BigBird", {**BERT, "sep_token_id": SEPARATOR_ID}, takes_types=False),
    "modernbert": Family(
        "ModernBert",
        {**BERT, **MODERNBERT_TOKENS, "num_hidden_layers": 4, "local_attention": 8},
        takes_types=False,
    ),
    "llama": Family("Llama", GROUPED, TAGGER_HEADS, takes_types=False),
    "qwen3": Family("Qwen3", {**GROUPED, "head_dim": 12}, TAGGER_HEADS, takes_types=False),
    "gemma3_text": Family("Gemma3Text", GEMMA, EMBEDDER_HEADS, takes_types=False),
    "nomic_bert": Family("NomicBert", BERT, TAGGER_HEADS),
    "gte": Family("Gte", {**BERT, "type_vocab_size": 1}, TAGGER_HEADS, takes_types=False),
    "resnet": Family(
        "ResNet",
        {"embedding_size": 16, "hidden_sizes": [32, 64], "depths": [2, 1]},
        {"feature-extraction": "Model", "image-classification": "ForImageClassification"},
    ),
}


@dataclass(frozen=True)
class Case:
    family: str
    task: str
    switch: str = ""
    changes: dict = field(default_factory=dict)
    # The lengths of the three texts that PyTorch answered, longest first.
    lengths: tuple = (21, 13, 5)

    @property
    def name(self):
        return "+".join(filter(None, [self.family, self.task, self.switch]))

    @property
    def takes_types(self):
        return FAMILIES[self.family].takes_types or (
            self.family.startswith("deberta") and "type_vocab_size" in self.changes
        )

    @property
    def config(self):
        family = FAMILIES[self.family]
        labels = (
            {"id2label": {str(index): label for index, label in enumerate(LABELS[self.task])}}
            if self.task in LABELS
            else {}
        )
        return {
            "model_type": self.family,
            "architectures": [family.class_stem + family.heads[self.task]],
            **family.config,
            **labels,
            **self.changes,
        }


def switch(family, name, task="token-classification", lengths=Case.lengths, **changes):
    return Case(family, task, name, changes, lengths)


LONG = (150, 70, 1)
ONE_LABEL = {"0": "score"}
ROPE = {
    "full_attention": {"rope_type": "default", "rope_theta": 500.0},
    "sliding_attention": {"rope_type": "default", "rope_theta": 20.0},
}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}

PLAIN_CASES = [Case(name, task) for name, family in FAMILIES.items() for task in family.heads]
SWITCH_CASES = [
    switch("bert", "long", lengths=LONG),
    switch(
        "bert", "odd-sizes", hidden_size=21, num_attention_heads=3, intermediate_size=37, layer_norm_eps=0.1
    ),
    *(switch("bert", name, "fill-mask", hidden_act=name) for name in ["gelu_new", "relu", "silu"]),
    switch("bert", "untied", "fill-mask", tie_word_embeddings=False),
    switch("bert", "multi-label", "text-classification", problem_type="multi_label_classification"),
    switch("bert", "regression", "text-classification", problem_type="regression", id2label=ONE_LABEL),
    switch("albert", "groups", num_hidden_layers=5, num_hidden_groups=2, inner_group_num=2),
    switch("albert", "wide-embeddings", embedding_size=32),
    switch("convbert", "groups", "fill-mask", num_groups=2, embedding_size=16, conv_kernel_size=5),
    switch("convbert", "one-head", head_ratio=8),
    switch(
        "convbert",
        "mean-summary",
        "multiple-choice",
        summary_type="mean",
        summary_use_proj=True,
        summary_activation="tanh",
    ),
    switch("electra", "wide-embeddings", "text-classification", embedding_size=32, hidden_act="relu"),
    switch("electra", "bare-summary", "multiple-choice", summary_use_proj=False, summary_activation="linear"),
    switch("roformer", "rotary-values", "fill-mask", rotary_value=True, embedding_size=16),
    switch("roformer", "long", lengths=LONG),
    switch(
        "mobilebert",
        "layer-norm",
        normalization_type="layer_norm",
        layer_norm_eps=0.1,
        num_feedforward_networks=2,
    ),
    switch("mobilebert", "bottleneck-attention", use_bottleneck_attention=True, trigram_input=False),
    switch("mobilebert", "wide-attention", key_query_shared_bottleneck=False, intra_bottleneck_size=64),
    switch(
        "mobilebert",
        "no-bottleneck",
        "text-classification",
        use_bottleneck=False,
        num_feedforward_networks=1,
        classifier_activation=False,
        trigram_input=False,
        embedding_size=64,
    ),
    switch("xlm", "relu", gelu_activation=False, sinusoidal_embeddings=True, n_langs=3),
    switch("xlm", "last-summary", "text-classification", summary_type="last", summary_activation="tanh"),
    switch("flaubert", "pre-norm", pre_norm=True),
    switch("distilbert", "relu", "fill-mask", activation="relu", sinusoidal_pos_embds=True),
    switch("mpnet", "long", lengths=LONG),
    switch("roberta", "long", lengths=(158, 70, 1), type_vocab_size=2),
    switch("deberta", "short-reach", max_relative_positions=6, type_vocab_size=2, position_biased_input=True),
    switch("deberta", "content-to-position", "fill-mask", pos_att_type=["c2p"], embedding_size=16),
    switch("deberta", "absolute", relative_attention=False, position_biased_input=True, pos_att_type=None),
    switch("deberta-v2", "long", lengths=LONG),
    switch(
        "deberta-v2",
        "own-projections",
        share_att_key=False,
        norm_rel_ebd="none",
        position_buckets=-1,
        max_relative_positions=9,
    ),
    switch("deberta-v2", "position-to-content", pos_att_type=["p2c"], max_relative_positions=14),
    switch("deberta-v2", "convolution", conv_kernel_size=3, conv_act="gelu"),
    switch("deberta-v2", "grouped-convolution", conv_kernel_size=5, conv_groups=2),
    switch("deberta-v2", "newer-head", "fill-mask", legacy=False),
    switch("deberta-v2", "tanh-pooler", "text-classification", pooler_hidden_act="tanh"),
    switch("big_bird", "sparse", lengths=(53, 37, 36), block_size=4, num_random_blocks=2),
    switch(
        "big_bird",
        "full",
        lengths=(53, 13, 5),
        block_size=4,
        attention_type="original_full",
        use_bias=False,
        rescale_embeddings=True,
    ),
    switch(
        "modernbert",
        "biases",
        "fill-mask",
        norm_bias=True,
        attention_bias=True,
        mlp_bias=True,
        classifier_bias=True,
        decoder_bias=False,
        norm_eps=0.1,
    ),
    switch(
        "modernbert", "mean", "text-classification", classifier_pooling="mean", classifier_activation="silu"
    ),
    switch(
        "modernbert",
        "old-keys",
        lengths=LONG,
        global_attn_every_n_layers=2,
        global_rope_theta=500.0,
        local_rope_theta=20.0,
    ),
    switch(
        "modernbert",
        "new-keys",
        num_hidden_layers=2,
        layer_types=["sliding_attention", "full_attention"],
        rope_parameters=ROPE,
    ),
    switch(
        "llama",
        "llama3",
        lengths=LONG,
        rope_theta=50.0,
        rope_scaling=LLAMA3_ROPE,
        attention_bias=True,
        mlp_bias=True,
    ),
    switch(
        "llama", "both-ways", is_causal=False, num_key_value_heads=4, rope_parameters=ROPE["full_attention"]
    ),
    # The two longer texts end with this id, which the classifier then passes over.
    switch("llama", "padding-id", "text-classification", lengths=(18, 13, 1), pad_token_id=SEPARATOR_ID),
    switch("qwen3", "sliding", lengths=LONG, use_sliding_window=True, sliding_window=9, max_window_layers=1),
    switch(
        "gemma3_text",
        "embedder",
        "feature-extraction",
        lengths=LONG,
        use_bidirectional_attention=True,
        sliding_window=21,
        rope_theta=500.0,
        rope_local_base_freq=20.0,
        rope_scaling={"rope_type": "linear", "factor": 3.0},
    ),
    switch(
        "gemma3_text",
        "new-keys",
        "text-classification",
        layer_types=["full_attention", "sliding_attention"],
        rope_parameters=ROPE,
    ),
    switch("nomic_bert", "long", lengths=LONG),
    # Alibaba's "ntk" scaling, by 8 of a theta of 20, in the terms that transformers has.
    switch(
        "gte",
        "scaled",
        lengths=LONG,
        type_vocab_size=0,
        rope_parameters={"rope_type": "linear", "rope_theta": 160.0, "factor": 8**0.125},
    ),
    switch(
        "resnet",
        "basic",
        "image-classification",
        layer_type="basic",
        hidden_sizes=[16, 24],
        downsample_in_first_stage=True,
    ),
    switch(
        "resnet", "stride-first", "image-classification", downsample_in_bottleneck=True, hidden_act="gelu"
    ),
]
CASES = {case.name: case for case in PLAIN_CASES + SWITCH_CASES}

# sentence-transformers models on the tiny BERT: the modules after the encoder, and the model's own settings.
PROMPTS = {"prompts": {"query": "what is ", "passage": "it is "}, "default_prompt_name": "query"}
OLD_FLAGS = [
    "cls_token",
    "max_tokens",
    "mean_tokens",
    "mean_sqrt_len_tokens",
    "weightedmean_tokens",
    "lasttoken",
]
ALL_MODES = ["lasttoken", "weightedmean", "mean_sqrt_len_tokens", "mean", "max", "cls"]
IDENTITY = "torch.nn.modules.linear.Identity"


def pooling(mode, **more):
    return "Pooling", {"embedding_dimension": 32, "pooling_mode": mode, **more}


def dense(inputs, outputs, **more):
    return "Dense", {"in_features": inputs, "out_features": outputs, **more}


NORMALIZE = "Normalize", None
SENTENCE_CASES = {
    **{mode: ([pooling(mode)], {}) for mode in ALL_MODES},
    "normalized": ([pooling("mean"), NORMALIZE], {}),
    "old-flags": (
        [
            (
                "Pooling",
                {"word_embedding_dimension": 32, **{f"pooling_mode_{flag}": True for flag in OLD_FLAGS}},
            )
        ],
        {},
    ),
    "dense": (
        [
            pooling(["mean", "cls"]),
            dense(64, 24),
            dense(24, 16, bias=False, activation_function=IDENTITY),
            NORMALIZE,
        ],
        {},
    ),
    "residual": ([pooling("mean"), dense(32, 32, use_residual=True), dense(32, 8, use_residual=True)], {}),
    "truncated": ([pooling("mean"), NORMALIZE], {"truncate_dim": 12}),
    "prompt": ([pooling("mean")], PROMPTS),
    "unpooled-prompt": ([pooling("mean", include_prompt=False), NORMALIZE], PROMPTS),
    "unpooled-prompt-all-modes": ([pooling(ALL_MODES, include_prompt=False)], PROMPTS),
}
SENTENCE_LIMIT = 24
SENTENCES = [
    "The film was good.",
    "a",
    "It is not a very good movie, and this text runs on far past the model's limit.",
]
