import pickle

import numpy as np
import pandas as pd
import pytest
from samples import tagged, topics
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from tellwhich import TextClassifier

DATA = topics(300, clarity=1)


@pytest.mark.parametrize("names", [[10, 2, -1], ["a", "A", "b"], [1.0, 2.0, 10.0]])
def test_labels_come_back_in_their_own_type_and_order(names):
    labels = np.array(names)[DATA.targets()]
    estimator = pickle.loads(pickle.dumps(TextClassifier(fast=True).fit(DATA.texts, labels)))
    found = estimator.predict(DATA.texts)
    assert (found.dtype, found.tolist()) == (labels.dtype, labels.tolist())
    assert (estimator.classes_[estimator.predict_proba(DATA.texts).argmax(axis=1)] == labels).all()


def test_it_works_in_scikit_learn_s_tools():
    frame = pd.DataFrame({"text": DATA.texts})
    pipeline = make_pipeline(FunctionTransformer(lambda own: own["text"].str.upper()), TextClassifier(fast=True))
    assert cross_val_score(pipeline, frame, DATA.targets(), cv=3, scoring="roc_auc_ovr").min() > 0.95
    search = GridSearchCV(TextClassifier(family="svm"), {"settings": [{"top_k": 1}, {"top_k": 0}]}, cv=2).fit(
        frame, DATA.labels
    )
    assert search.best_params_ == {"settings": {"top_k": 0}}


def test_an_indicator_matrix_gives_one_back():
    data = tagged(400)
    assert TextClassifier(fast=True).fit(data.texts, data.targets().astype(int)).score(data.texts, data.targets()) > 0.9
