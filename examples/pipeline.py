"""A data frame, a few known labels and a scikit-learn pipeline."""

import numpy as np
from sklearn import set_config
from sklearn.datasets import load_wine
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from linkmeans import ConstrainedKMeans

wines, cultivars = load_wine(return_X_y=True, as_frame=True)
known = np.where(wines.index % 10 == 0, cultivars, -1)

set_config(enable_metadata_routing=True)
pipeline = make_pipeline(StandardScaler(), ConstrainedKMeans(3, random_state=0))
pipeline.fit(wines, partial_labels=known)

print("Sizes:", sorted(np.bincount(pipeline[-1].labels_).tolist()))
new_wine = wines.iloc[[0]] * 1.02
print("Like the first wine:", pipeline.predict(new_wine)[0] == pipeline[-1].labels_[0])
