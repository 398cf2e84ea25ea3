"""Step through a search, watch it, and stop it when its budget is spent."""

import eqsmith

MOST_STEPS = 50

data = eqsmith.datasets.add_noise(eqsmith.datasets.burgers(), 0.1)
search = eqsmith.Search(data, seed=1, forbid=["u_xxxx"], signs={"u_xx": "+"})

for progress in search:
    print(f"step {progress.step}: {progress.fitted} individuals fitted, best {search.best[0]}")
    if progress.step >= MOST_STEPS:
        search.stop()  # the result would then carry a doubt that says so

result = search.result()
print(result)

print("The best equation at each complexity:")
for entry in result.front:
    print(f"  {entry.complexity:5.2f}  error {entry.error:.3f}  {entry.equation}")
