"""Aspect-level encoders and side tasks."""

import dakit


@dakit.hookimpl
def dakit_components() -> dict[str, dict[str, str]]:
    return {
        "encoder": {
            "aspect-attention": ".wrappers:AspectAttention",
            "context-allocation": ".wrappers:ContextAllocation",
            "attention-lstm": ".attention_lstms:AttentionLstm",
            "interactive-attention": ".attention_lstms:InteractiveAttention",
            "memory-network": ".memories:MemoryNetwork",
            "recurrent-attention": ".memories:RecurrentAttention",
            "gated-convolution": ".convolution:GatedConvolution",
        },
        "auxiliary": {"aspect-detection": ".detection:AspectDetection"},
    }
