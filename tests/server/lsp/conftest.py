import pytest
import pytest_lsp
from lsprotocol import types
from pytest_lsp import ClientServerConfig, LanguageClient, client_capabilities

from tests.support.editor import Editor
from tests.support.mir import MIRLS

ENCODINGS = {"visual-studio-code": "utf-16", "neovim": "utf-8"}


@pytest_lsp.fixture(config=ClientServerConfig(server_command=[*MIRLS, "serve"]), params=list(ENCODINGS))
async def client(request, lsp_client: LanguageClient):
    capabilities = client_capabilities(request.param)
    capabilities.general = types.GeneralClientCapabilities(position_encodings=[ENCODINGS[request.param]])
    for method in (types.WORKSPACE_INLAY_HINT_REFRESH, types.WORKSPACE_CODE_LENS_REFRESH):
        if method not in lsp_client.protocol.fm.features:
            lsp_client.feature(method)(lambda *_: None)
    result = await lsp_client.initialize_session(types.InitializeParams(capabilities))
    assert result.capabilities.position_encoding == ENCODINGS[request.param]
    yield
    await lsp_client.shutdown_session()


@pytest.fixture
def editor(client):
    return Editor(client, client.capabilities.general.position_encodings[0])
