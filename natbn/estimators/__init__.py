"""scikit-learn estimators. They take arrays and data frames of numbers and labels, with gaps."""

try:
    from natbn.estimators.classifier import NatClassifier
    from natbn.estimators.density import NatDensity
    from natbn.estimators.discretizer import MdlDiscretizer
    from natbn.estimators.imputer import NatImputer
except ImportError as error:
    raise ImportError('natbn.estimators needs scikit-learn 1.6 or later: pip install "scikit-learn>=1.6"') from error

__all__ = ["MdlDiscretizer", "NatClassifier", "NatDensity", "NatImputer"]
