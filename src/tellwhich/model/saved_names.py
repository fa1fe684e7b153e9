"""The only classes that a model file can name.

A saved name and its class's fields are part of the format. The class itself may be renamed or moved.
"""

from pkgutil import resolve_name

# A class is imported only when a file names it, so that a small model loads quickly.
SAVED_NAMES = {
    "Blend": "tellwhich.predictors.blend:Blend",
    "Candidate": "tellwhich.model.record:CandidateSummary",
    "CheckedRows": "tellwhich.model.checked:CheckedRows",
    "Columns": "tellwhich.data.columns:Columns",
    "Combination": "tellwhich.predictors.recipe:Combination",
    "Embedding": "tellwhich.predictors.dense:EncoderVectors",
    "Encoder": "tellwhich.features.encoder.frozen:Encoder",
    "Estimate": "tellwhich.evaluation.intervals:Estimate",
    "Extra": "tellwhich.features.side.columns:ExtraColumn",
    "Familiarity": "tellwhich.model.first_format:Familiarity",
    "GradedGuesser": "tellwhich.model.record:GradedGuesser",
    "Graph": "tellwhich.predictors.graph:Graph",
    "JointModel": "tellwhich.model.joint:JointModel",
    "Kernel": "tellwhich.predictors.dense:KernelHead",
    "KnownWords": "tellwhich.features.similarity.familiarity:KnownWords",
    "Layers": "tellwhich.predictors.dense:Layers",
    "Linear": "tellwhich.predictors.linear:Linear",
    "Model": "tellwhich.model.classifier:Model",
    "Nesting": "tellwhich.model.nesting:Nesting",
    "Ngrams": "tellwhich.features.ngrams.counts:Ngrams",
    "Plan": "tellwhich.model.record:Plan",
    "Pooled": "tellwhich.predictors.dense:Pooled",
    "Recipe": "tellwhich.predictors.recipe:Recipe",
    "Record": "tellwhich.model.record:Record",
    "Rounded": "tellwhich.predictors.dense:Rounded",
    "Rule": "tellwhich.predictors.recipe:Rule",
    "SeenTexts": "tellwhich.model.first_format:SeenTexts",
    "SeenWords": "tellwhich.model.seen:SeenWords",
    "Side": "tellwhich.features.side.columns:SideFeatures",
    "Step": "tellwhich.model.record:PlannedCandidate",
    "Subwords": "tellwhich.features.encoder.subwords:Subwords",
    "Tokens": "tellwhich.predictors.graph:Tokens",
    "TrackRecord": "tellwhich.evaluation.review:TrackRecord",
    "Transformer": "tellwhich.features.encoder.transformer:Transformer",
    "Trees": "tellwhich.predictors.trees:Trees",
    "Vocabulary": "tellwhich.features.ngrams.vocabulary:Vocabulary",
    "WordIndex": "tellwhich.features.word_vectors.vectors:WordIndex",
    "WordVectors": "tellwhich.features.word_vectors.vectors:WordVectors",
}
_NAME_OF_CLASS = {place: name for name, place in SAVED_NAMES.items()}


def saved_name_of(kind: type) -> str:
    place = f"{kind.__module__}:{kind.__name__}"
    if place not in _NAME_OF_CLASS:
        raise TypeError(f"a {kind.__name__} cannot be saved")
    return _NAME_OF_CLASS[place]


def class_saved_as(name: str) -> type:
    return resolve_name(SAVED_NAMES[name])
