from .changes import enqueue, remove
from .findings import review

operations = {"enqueue": enqueue, "review": review, "remove": remove}
