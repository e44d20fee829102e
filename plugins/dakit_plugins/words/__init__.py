"""Word vectors, and the encoders of documents and aspects that read them."""

import dakit


@dakit.hookimpl
def dakit_components() -> dict[str, dict[str, str]]:
    return {
        "encoder": {
            "aspect-attention": ".aspects.wrappers:AspectAttention",
            "attention-lstm": ".aspects.attention_lstms:AttentionLstm",
            "bilstm": ".bilstm:BiLstm",
            "context-allocation": ".aspects.wrappers:ContextAllocation",
            "gated-convolution": ".aspects.convolution:GatedConvolution",
            "han": ".han:HierarchicalAttention",
            "interactive-attention": ".aspects.attention_lstms:InteractiveAttention",
            "memory-network": ".aspects.memories:MemoryNetwork",
            "recurrent-attention": ".aspects.memories:RecurrentAttention",
        },
        "auxiliary": {"aspect-detection": ".aspects.detection:AspectDetection"},
        "vectors": {
            "file": ".vector_files:FileVectors",
            "hub": ".hub:HubVectors",
            "random": ".vectors:RandomVectors",
            "word2vec": ".vectors:Word2Vec",
        },
    }
