import pytest

from ail.kernels import Backend, build

# The shapes of the sets that this machine may lack, and a stand-in for their bfloat16 instruction,
# which the compiler spreads over whatever vectors it has.
STAND_INS = {
    "like-avx512": "-DLANES=16 -DTILE_ROWS=8 -DTILE_VECTORS=2 -DBFLOAT16",
    "like-neon": "-DLANES=4 -DTILE_ROWS=5 -DTILE_VECTORS=4 -DBFLOAT16",
}


@pytest.fixture(scope="package", autouse=True)
def stand_ins():
    with pytest.MonkeyPatch.context() as patch:
        for name, flags in STAND_INS.items():
            patch.setitem(build.SETS, name, build.InstructionSet((), "", f"{flags} -O1"))
        yield


@pytest.fixture(params=[*build.runnable(), *STAND_INS])
def each_set(request):
    return Backend("native", "float32", request.param)


@pytest.fixture
def native():
    if not build.runnable():
        pytest.skip("this processor has none of the kernels' instruction sets")
    return Backend("native", "float32", build.runnable()[0])
