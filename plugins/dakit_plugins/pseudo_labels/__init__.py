"""Terms that learn from predictions on unlabelled rows."""

import dakit


@dakit.hookimpl
def dakit_components() -> dict[str, dict[str, str]]:
    return {
        "pseudo-label": {
            "class-confusion": ".confidence:ClassConfusion",
            "nuclear-norm": ".confidence:NuclearNorm",
            "sliced-discrepancy": ".heads:SlicedDiscrepancy",
            "virtual-adversary": ".perturbation:VirtualAdversary",
            "self-training": ".self_training:SelfTraining",
            "zero-shot": ".zero_shot:ZeroShot",
            "pseudo-labels": ".thresholded:PseudoLabels",
            "fixmatch": ".thresholded:FixMatch",
            "centroid-labels": ".centroids:CentroidLabels",
            "information-maximisation": ".confidence:InformationMaximisation",
            "entropy": ".confidence:Entropy",
            "head-discrepancy": ".heads:HeadDiscrepancy",
            "neighbour-graph": ".heads:NeighbourGraph",
            "mutual-learning": ".peers:MutualLearning",
            "probers": ".peers:Probers",
            "feature-alignment": ".peers:FeatureAlignment",
            "temporal-ensemble": ".temporal:TemporalEnsemble",
        },
    }
