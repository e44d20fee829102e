"""Terms and stages that bring the two domains' features together."""

import dakit


@dakit.hookimpl
def dakit_components() -> dict[str, dict[str, str]]:
    return {
        "alignment": {
            "coral": ".moments:Coral",
            "mean-kl": ".moments:MeanKl",
            "cdan": ".adversarial:ConditionalReversal",
            "joint-mmd": ".kernels:JointMmd",
            "sliced-wasserstein": ".transport:SlicedWasserstein",
            "mmd": ".kernels:Mmd",
            "flipped-adversary": ".adversarial:FlippedAdversary",
            "grl": ".adversarial:GradientReversal",
            "wasserstein": ".wasserstein:Wasserstein",
        },
        "stage": {"adabn": ".batch_norm:AdaBn"},
        "term": {
            "joint-transport": ".transport:JointTransport",
            "margin-disparity": ".adversarial:MarginDisparity",
        },
    }
