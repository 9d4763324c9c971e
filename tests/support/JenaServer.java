import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import org.apache.jena.query.*;
import org.apache.jena.riot.Lang;
import org.apache.jena.riot.RDFDataMgr;
import org.apache.jena.sparql.core.DatasetGraphFactory;

/** Jena's engine on loopback. /NAME queries the TriG file of that name in the folder given. Prints its port. */
public class JenaServer {
    static final Map<String, Dataset> datasets = new HashMap<>();

    public static void main(String[] arguments) throws IOException {
        org.apache.jena.sys.JenaSystem.init();
        ARQ.getContext().set(org.apache.jena.sparql.exec.http.Service.httpServiceAllowed, false);
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.createContext("/", exchange -> respond(exchange, arguments[0]));
        server.start();
        System.out.println(server.getAddress().getPort());
    }

    static void respond(HttpExchange exchange, String folder) throws IOException {
        String text = null;
        for (String pair : new String(exchange.getRequestBody().readAllBytes(), StandardCharsets.UTF_8).split("&")) {
            if (pair.startsWith("query=")) text = URLDecoder.decode(pair.substring(6), StandardCharsets.UTF_8);
        }
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        int status = text == null ? 404 : 200;
        try {
            if (text != null) answer(QueryFactory.create(text), folder + exchange.getRequestURI().getPath(), body);
        } catch (RuntimeException | StackOverflowError error) {
            status = error instanceof QueryParseException ? 400 : 500;
            body.reset();
            body.write(error.toString().getBytes(StandardCharsets.UTF_8));
        }
        exchange.sendResponseHeaders(status, body.size() == 0 ? -1 : body.size());
        body.writeTo(exchange.getResponseBody());
        exchange.close();
    }

    static Dataset load(String file) {
        // Like Fuseki's stores, and unlike Jena's plain graphs, this one matches terms and not values.
        Dataset dataset = DatasetFactory.wrap(DatasetGraphFactory.createTxnMem());
        RDFDataMgr.read(dataset, file, Lang.TRIG);
        return dataset;
    }

    static void answer(Query query, String file, ByteArrayOutputStream body) {
        try (QueryExecution run = QueryExecutionFactory.create(query, datasets.computeIfAbsent(file, JenaServer::load))) {
            if (query.isSelectType()) ResultSetFormatter.outputAsJSON(body, run.execSelect());
            else if (query.isAskType()) ResultSetFormatter.outputAsJSON(body, run.execAsk());
            else RDFDataMgr.write(body, query.isConstructType() ? run.execConstruct() : run.execDescribe(), Lang.NT);
        }
    }
}
