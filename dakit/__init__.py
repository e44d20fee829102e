"""Plugin-based domain adaptation on PyTorch.

`__init__.pyi` lists the public names. Each loads on first use, so importing dakit imports no torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
