package io.unitycatalog.spark;

import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.catalog.TableChange;
import org.apache.spark.sql.delta.catalog.DeltaCatalog;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** delta-spark has its own client of Unity Catalog, which it uses for a catalog of this name. */
public class UCSingleCatalog extends DeltaCatalog {
  private final TableCatalog empty = new Empty();

  public UCSingleCatalog() {
    setDelegateCatalog(empty);
  }

  @Override
  public void initialize(String name, CaseInsensitiveStringMap options) {
    empty.initialize(name, options);
    super.initialize(name, options);
  }

  static class Empty implements TableCatalog {
    private String name;

    public void initialize(String name, CaseInsensitiveStringMap options) {
      this.name = name;
    }

    public String name() {
      return name;
    }

    public Identifier[] listTables(String[] namespace) {
      return new Identifier[0];
    }

    public Table loadTable(Identifier table) throws NoSuchTableException {
      throw new NoSuchTableException(table);
    }

    public Table alterTable(Identifier table, TableChange... changes) {
      throw new UnsupportedOperationException();
    }

    public boolean dropTable(Identifier table) {
      return false;
    }

    public void renameTable(Identifier from, Identifier to) {
      throw new UnsupportedOperationException();
    }
  }
}
